#pragma once

#include <cupti.h>

#include "gpu/cuda/library.h"

namespace debrief::detail::cu {

/// CUPTI, NVIDIA's tracing library. Loading it changes nothing: `CallWatch` and `Records` turn its parts on.
struct Cupti : Library {
  /// Throws `DeviceError` if it cannot be loaded, or needs a newer driver.
  static const Cupti& get();

  void check(CUptiResult result) const;

  DEBRIEF_IMPORT(cuptiGetResultString);
  DEBRIEF_IMPORT(cuptiSubscribe);
  DEBRIEF_IMPORT(cuptiEnableCallback);
  DEBRIEF_IMPORT(cuptiGetCallbackName);
  DEBRIEF_IMPORT(cuptiGetTimestamp);
  DEBRIEF_IMPORT(cuptiActivityRegisterCallbacks);
  DEBRIEF_IMPORT(cuptiActivityEnable);
  DEBRIEF_IMPORT(cuptiActivityFlushAll);
  DEBRIEF_IMPORT(cuptiActivityGetNextRecord);
  DEBRIEF_IMPORT(cuptiActivityGetNumDroppedRecords);

 private:
  Cupti();
};

}  // namespace debrief::detail::cu
