/// @file
/// Copies, fills, reductions, gathers and scatters between instances.
///
///     Event loaded = Transfer(Rect::of_size(128, 128))
///                        .copy({grid, DENSITY}, {tile, DENSITY})
///                        .fill({tile, FLAGS}, char{0})
///                        .launch("load", {.after = {grid.ready(), tile.ready()}});
#pragma once

#include <debrief/runtime/memory.h>
#include <debrief/runtime/reduction.h>

#pragma GCC visibility push(default)

namespace debrief {

/// One field of one instance.
struct FieldRef {
  RegionInstance instance{};
  FieldID field = 0;
  std::optional<std::size_t> bytes{};  ///< If set, only this many leading bytes of each value, untyped.
};

namespace detail {
struct TransferAccess;

/// Where one part of a transfer reads or writes.
struct TransferSide {
  FieldRef field{};                 ///< Holds the values, or the indices if `choices` is not empty.
  std::vector<FieldRef> choices{};  ///< For a gather or a scatter, the fields that the indices point into.
};

struct TransferPart {
  TransferSide source{};
  TransferSide target{};
  ByteArray value{};  ///< The value of a fill, which has no source.
  std::optional<Reduction> reduction{};
  NumberType value_type = NumberType::NONE;
};
}  // namespace detail

/// Describes data to move for each point `p` of a rectangle, the domain. It is a plain value, and can be
/// launched any number of times.
///
/// `copy`, `fill`, `reduce`, `gather` and `scatter` each add one *part*, and return the transfer for
/// chaining. They throw `UsageError` if a `FieldRef` names no instance, and `LimitError` past
/// `limits::parts_per_transfer`. The parts are applied in order, but they all read the values from before the
/// transfer began.
class Transfer {
 public:
  /// Throws `LimitError` if the domain has more than `limits::layout_size` points.
  explicit Transfer(const Rect& domain);

  /// `target[p] = source[p]`
  Transfer& copy(const FieldRef& source, const FieldRef& target);
  /// `target[p] = value`. The value must have the field's size.
  Transfer& fill(const FieldRef& target, ByteSpan value);
  /// `target[p] = value`. If both the value and the field are numbers, the value is converted to the field's
  /// type, which must be able to hold it exactly.
  template <PlainData T>
  Transfer& fill(const FieldRef& target, const T& value) {
    return add_fill(target, detail::bytes_of(value), detail::number_type_of<T>());
  }
  /// `reduction(target[p], source[p])`. Transfers may reduce into the same field at the same time.
  Transfer& reduce(const FieldRef& source, const FieldRef& target, Reduction reduction);

  /// `target[p] = source[indices[p]]`, where `source` is the first of `sources` whose bounds contain the
  /// index. An index is a `Point`, or for one dimension a signed integer of 32 or 64 bits.
  Transfer& gather(std::vector<FieldRef> sources, const FieldRef& indices, const FieldRef& target,
                   std::optional<Reduction> reduction = {});
  /// `target[indices[p]] = source[p]`, where `target` is the first of `targets` whose bounds contain the
  /// index. Points are taken in order, with `x` varying fastest.
  Transfer& scatter(const FieldRef& source, const FieldRef& indices, std::vector<FieldRef> targets,
                    std::optional<Reduction> reduction = {});

  /// Launches the transfer and returns its finish event. Throws `UsageError` for an unknown reduction, for
  /// targets on more than one node, and for options that `Processor::spawn` would refuse.
  ///
  /// The instances are checked later, when the transfer is ready to start. If one of them has no storage
  /// then, or the fields, types, bounds or indices do not match, the transfer writes nothing and fails with
  /// `ERROR_BAD_TRANSFER`.
  Event launch(std::string_view name, const LaunchOptions& options = {}) const;

  const Rect& domain() const { return domain_; }

 private:
  friend struct detail::TransferAccess;
  Transfer& add(detail::TransferPart&& part);
  Transfer& add_fill(const FieldRef& target, ByteSpan value, detail::NumberType type);

  Rect domain_;
  std::vector<detail::TransferPart> parts_;
};

}  // namespace debrief

#pragma GCC visibility pop
