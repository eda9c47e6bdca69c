// Cap'n Proto messages as flat runs of bytes, in both directions.
#pragma once

#include <capnp/message.h>
#include <capnp/serialize.h>
#include <debrief/profiling/byte_array.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

namespace debrief::detail {

/// A message that can be read without further bounds checks: aligned, in one segment, with every pointer
/// in bounds, and with no part reachable twice.
struct CheckedMessage {
  ByteSpan bytes;
  std::shared_ptr<const void> storage;  // Set if the input had to be copied to get there.
};

/// Checks untrusted bytes, whose root struct must begin with `marker`. `what` names them in a `DecodeError`.
CheckedMessage check_message(ByteSpan bytes, std::uint32_t marker, std::string_view what);
CheckedMessage copy_aligned(ByteSpan bytes);
[[noreturn]] void throw_damaged(std::string_view what, std::string_view cause);

/// Reads a checked message. A pointer may still be of the wrong type, which `guarded` turns into
/// `DecodeError`.
class MessageView {
 public:
  MessageView(ByteSpan bytes, std::string_view what) : bytes_(bytes), what_(what) {}

  template <class Root>
  typename Root::Reader root() const {
    return capnp::readMessageUnchecked<Root>(reinterpret_cast<const capnp::word*>(bytes_.data()) + 1);
  }

  template <class Function>
  auto guarded(Function&& function) {
    try {
      return function();
    } catch (const kj::Exception& error) {
      throw_damaged(what_, error.getDescription().cStr());
    }
  }

  /// Returns the list, after checking its length. Elements of size zero take no room in a message, so its
  /// size does not limit their number.
  template <class List>
  List bounded(List list) {
    elements_ += list.size();
    if (elements_ > bytes_.size()) throw_damaged(what_, "it claims more list elements than it has bytes");
    return list;
  }

  template <class List, class Convert>
  auto to_vector(List list, Convert&& convert) {
    std::vector<decltype(convert(list[0]))> values;
    values.reserve(bounded(list).size());
    for (auto element : list) values.push_back(convert(element));
    return values;
  }

 private:
  ByteSpan bytes_;
  std::string_view what_;
  std::size_t elements_ = 0;
};

/// Builds in a given buffer, whose first word is kept for the segment table. Overflow goes to the heap.
class BufferBuilder final : public capnp::MessageBuilder {
 public:
  explicit BufferBuilder(std::span<std::uint64_t> buffer) : buffer_(buffer) {}

  kj::ArrayPtr<capnp::word> allocateSegment(unsigned minimum_words) override;
  bool overflowed() const { return !overflow_.empty(); }
  /// The framed message, if it has not overflowed.
  ByteSpan finish();

 private:
  std::span<std::uint64_t> buffer_;
  std::size_t words_given_ = 0;
  std::vector<std::vector<std::uint64_t>> overflow_;
};

/// Calls `build(Root::Builder)`, a second time if the first did not fit, then `consume(bytes)` with the
/// message in one segment. A small one of up to `expected_words`, which are cleared first, touches no heap.
template <class Root, class Build, class Consume>
void build_message(std::size_t expected_words, Build&& build, Consume&& consume) {
  std::array<std::uint64_t, 256> on_stack;
  // NOLINTNEXTLINE(*-avoid-c-arrays): a vector would clear it a second time.
  std::unique_ptr<std::uint64_t[]> on_heap;
  std::span<std::uint64_t> buffer(on_stack.data(), std::min(expected_words, on_stack.size()));
  for (std::size_t heap_words = expected_words > 16 * on_stack.size() ? expected_words : 0;;) {
    if (heap_words != 0) {
      on_heap = std::make_unique_for_overwrite<std::uint64_t[]>(heap_words);  // NOLINT(*-avoid-c-arrays)
      buffer = {on_heap.get(), heap_words};
    }
    BufferBuilder message(buffer);
    build(message.initRoot<Root>());
    if (!message.overflowed()) return consume(message.finish());
    heap_words = message.sizeInWords() + 1;
  }
}

/// A framed copy of `message`, in one segment and without any part that has been overwritten.
std::vector<std::byte> flatten(capnp::MessageBuilder& message);

inline ByteSpan from_wire(capnp::Data::Reader data) {
  return std::as_bytes(std::span(data.begin(), data.size()));
}
inline std::string read_text(capnp::Data::Reader data) { return {data.begin(), data.end()}; }
inline std::string from_wire(capnp::Text::Reader text) { return {text.begin(), text.size()}; }

inline capnp::Data::Reader to_wire(ByteSpan bytes) {
  return {reinterpret_cast<const capnp::byte*>(bytes.data()), bytes.size()};
}
inline capnp::Text::Reader to_wire(const std::string& text) { return {text.c_str(), text.size()}; }

template <class Values>
unsigned wire_size(const Values& values) {
  return static_cast<unsigned>(values.size());
}

}  // namespace debrief::detail
