#pragma once

#include "counter_codecs.h"
#include "data_codecs.h"
#include "for_each_measurement.h"
#include "gpu_codecs.h"
#include "operation_codecs.h"
#include "region_codecs.h"
