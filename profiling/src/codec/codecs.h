#pragma once

#include "../for_each_measurement.h"
#include "counter_codecs.h"
#include "data_codecs.h"
#include "operation_codecs.h"
