// The codecs of all the measurements. Each header here has those of the public header of the same name.
#pragma once

#include "measurements/counters.h"
#include "measurements/data.h"
#include "measurements/for_each.h"
#include "measurements/gpu.h"
#include "measurements/launch.h"
#include "measurements/operation.h"
#include "measurements/regions.h"
