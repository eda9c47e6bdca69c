#pragma once

#include <debrief/profiling/measurements.h>

#include <memory>
#include <utility>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief::detail {

/// Room for one of each measurement. Creating and destroying it costs nothing for those not stored.
class MeasurementStore {
 public:
  struct ClientValue {
    ProfilingMeasurementID id;
    ByteArray bytes;
  };

  MeasurementStore() {}  // NOLINT(modernize-use-equals-default): that would zero the cells.
  MeasurementStore(const MeasurementStore&) = delete;
  MeasurementStore& operator=(const MeasurementStore&) = delete;
  ~MeasurementStore() {
    if (present_ != 0) clear_built_in();
  }

  MeasurementMask present() const { return present_; }

  /// Null if there is none.
  template <class T>
  const T* find() const {
    return (present_ & bit_of(T::ID)) != 0 ? &static_cast<const Cell<T>&>(cells_).value : nullptr;
  }
  const ByteArray* find_client(ProfilingMeasurementID id) const;

  /// Replaces any earlier value.
  template <class T>
  void put(T&& value) {
    using Value = std::remove_cvref_t<T>;
    erase<Value>();
    std::construct_at(&static_cast<Cell<Value>&>(cells_).value, std::forward<T>(value));
    present_ |= bit_of(Value::ID);
  }
  void put_client(ProfilingMeasurementID id, ByteSpan bytes);

  const Explanation* find_absence(ProfilingMeasurementID id) const;
  /// Those that were given to `put_absence` or `mark_dropped`.
  MeasurementMask explained() const;
  void put_absence(ProfilingMeasurementID id, Explanation explanation);

  /// Those for which there was no memory. Ids without a bit share one mark.
  void mark_dropped(ProfilingMeasurementID id);
  bool has_dropped(MeasurementMask mask, bool includes_clients) const {
    return (dropped_ & mask) != 0 || (includes_clients && has_dropped_client_);
  }

  void clear() {
    dropped_ = 0;
    has_dropped_client_ = false;
    if (present_ != 0) clear_built_in();
    clients_.clear();
    absences_.clear();
  }

 private:
  template <class T>
  struct Cell {
    Cell() {}   // NOLINT(modernize-use-equals-default): a defaulted one is deleted, for the union's sake.
    ~Cell() {}  // NOLINT(modernize-use-equals-default)
    union {
      T value;
    };
  };
  struct NoCell {};
#define DEBRIEF_DETAIL_CELL(Type) , Cell<ProfilingMeasurements::Type>
  struct Cells : NoCell DEBRIEF_DETAIL_FOR_EACH_MEASUREMENT(DEBRIEF_DETAIL_CELL) {};
#undef DEBRIEF_DETAIL_CELL

  template <class T>
  void erase() {
    if (find<T>() != nullptr) std::destroy_at(&static_cast<Cell<T>&>(cells_).value);
    present_ &= ~bit_of(T::ID);
  }
  void clear_built_in();

  MeasurementMask present_ = 0;
  MeasurementMask dropped_ = 0;
  bool has_dropped_client_ = false;
  std::vector<ClientValue> clients_;
  std::vector<std::pair<ProfilingMeasurementID, Explanation>> absences_;
  Cells cells_;
};

}  // namespace debrief::detail

#pragma GCC visibility pop
