// Instances with known contents, for the tests of transfers.
#pragma once

#include "support/harness.h"

/// An instance of one dimension from zero, with `values` as its field 0.
template <class T>
RegionInstance instance_of(Memory memory, const std::vector<T>& values, const LaunchOptions& options = {}) {
  const auto count = static_cast<Coordinate>(values.size());
  const RegionInstance instance =
      memory.create_instance("values", {Rect::of_size(count), {Field::of<T>(0)}}, options);
  const AffineAccessor<T> accessor(instance, 0);
  for (Coordinate i = 0; i < count; ++i) accessor[i] = values[static_cast<std::size_t>(i)];
  return instance;
}

template <class T = int>
std::vector<T> values_of(RegionInstance instance, FieldID field = 0) {
  const AffineAccessor<T> accessor(instance, field);
  std::vector<T> values;
  for (Coordinate i = accessor.bounds().lo.x; i <= accessor.bounds().hi.x; ++i) values.push_back(accessor[i]);
  return values;
}
