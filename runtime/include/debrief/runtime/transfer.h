#pragma once

#include <debrief/runtime/memory.h>
#include <debrief/runtime/reduction.h>

#pragma GCC visibility push(default)

namespace debrief {

/// One field of one instance.
struct FieldRef {
  RegionInstance instance{};
  FieldID field = 0;
  std::optional<std::size_t> bytes{};  ///< Set it to mean the first bytes of each value, with no type.
};

namespace detail {
struct TransferAccess;

/// Where one part of a transfer reads or writes.
struct TransferSide {
  FieldRef field{};                 ///< The values, or their indices if there are choices.
  std::vector<FieldRef> choices{};  ///< What the indices point into.
};

struct TransferPart {
  TransferSide source{};
  TransferSide target{};
  ByteArray value{};  ///< Of a fill, which has no source.
  std::optional<Reduction> reduction{};
  NumberType value_type = NumberType::NONE;
};
}  // namespace detail

/// Describes data to be moved for each point of a domain: a plain value, which can be launched any number of
/// times. Its parts are applied in order, but all read what was there before the transfer began. Each call
/// that adds a part returns the transfer, and throws `UsageError` if it names no instance, or `LimitError`
/// past `limits::parts_per_transfer`.
class Transfer {
 public:
  /// Throws `LimitError` if the number of points cannot be represented.
  explicit Transfer(const Rect& domain);

  /// `target[p] = source[p]`
  Transfer& copy(const FieldRef& source, const FieldRef& target);
  /// `target[p] = value`, which must be of the field's size.
  Transfer& fill(const FieldRef& target, ByteSpan value);
  /// The same, except that a number is converted to the type of a field of numbers, which must hold it
  /// exactly.
  template <PlainData T>
  Transfer& fill(const FieldRef& target, const T& value) {
    return add_fill(target, detail::bytes_of(value), detail::number_type_of<T>());
  }
  /// `reduction(target[p], source[p])`. Transfers may reduce into the same field at the same time.
  Transfer& reduce(const FieldRef& source, const FieldRef& target, Reduction reduction);

  /// `target[p] = source[indices[p]]`, from the first of `sources` whose bounds hold that index. An index is
  /// a `Point`, or for one dimension a signed integer of 32 or 64 bits.
  Transfer& gather(std::vector<FieldRef> sources, const FieldRef& indices, const FieldRef& target,
                   std::optional<Reduction> reduction = {});
  /// `target[indices[p]] = source[p]`, likewise. Points are taken in order, with `x` varying fastest.
  Transfer& scatter(const FieldRef& source, const FieldRef& indices, std::vector<FieldRef> targets,
                    std::optional<Reduction> reduction = {});

  /// Returns the finish event. It refuses what `Processor::spawn` does, an unknown reduction, and targets on
  /// more than one node. The instances are looked up when the precondition has triggered: if one has no
  /// storage then, or the fields, types, bounds or indices do not suit, the transfer fails with
  /// `ERROR_BAD_TRANSFER` and writes nothing.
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
