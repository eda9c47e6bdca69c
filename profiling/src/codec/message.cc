#include "message.h"

#include <capnp/any.h>
#include <fmt/format.h>
#include <kj/exception.h>

#include <algorithm>
#include <cstring>

namespace debrief::detail {
namespace {

constexpr std::size_t word_size = sizeof(capnp::word);

/// Left to itself, KJ only logs an error that it meets while the thread is unwinding, and goes on.
class AlwaysThrow final : public kj::ExceptionCallback {
 public:
  void onRecoverableException(kj::Exception&& error) override { throw std::move(error); }
};

capnp::AnyStruct::Reader marked_root(capnp::MessageReader& reader, std::uint32_t marker,
                                     std::string_view what) {
  const auto root = reader.getRoot<capnp::AnyStruct>();
  const auto data = root.getDataSection();
  std::uint32_t found = 0;
  for (unsigned i = 0; i < sizeof found && i < data.size(); ++i) found |= std::uint32_t{data[i]} << (8 * i);
  if (found != marker) throw DecodeError(fmt::format("these bytes are not a Debrief {}", what));
  return root;
}

}  // namespace

void throw_damaged(std::string_view what, std::string_view cause) {
  throw DecodeError(fmt::format("damaged {}: {}", what, cause));
}

CheckedMessage copy_aligned(ByteSpan bytes) {
  auto words = std::make_shared<std::vector<std::uint64_t>>(bytes.size() / word_size);
  std::memcpy(words->data(), bytes.data(), bytes.size());
  return {std::as_bytes(std::span(*words)), words};
}

// KJ insists that `AlwaysThrow` is on the real stack, and AddressSanitizer may move locals off it.
[[gnu::no_sanitize_address]] CheckedMessage check_message(ByteSpan bytes, std::uint32_t marker,
                                                          std::string_view what) {
  if (bytes.size() < 2 * word_size || bytes.size() % word_size != 0) {
    throw_damaged(what, fmt::format("no message is {} bytes long", bytes.size()));
  }
  const bool aligned = reinterpret_cast<std::uintptr_t>(bytes.data()) % word_size == 0;
  CheckedMessage message = aligned ? CheckedMessage{bytes, nullptr} : copy_aligned(bytes);
  const kj::ArrayPtr words(reinterpret_cast<const capnp::word*>(message.bytes.data()),
                           bytes.size() / word_size);
  try {
    const AlwaysThrow always_throw;
    // Checking a valid message reads it once, and its root again. More reading means that pointers share a
    // target.
    capnp::FlatArrayMessageReader reader(words, {.traversalLimitInWords = 2 * words.size()});
    const capnp::AnyStruct::Reader root = marked_root(reader, marker, what);
    if (reader.getEnd() != words.end()) throw_damaged(what, "other bytes follow the message");
    if (reader.getSegment(1) == nullptr && reader.getSegment(0).begin() == words.begin() + 1) {
      root.totalSize();  // Follows and checks every pointer.
      return message;
    }
    capnp::MallocMessageBuilder copy;
    copy.setRoot(root);
    return copy_aligned(flatten(copy));
  } catch (const kj::Exception& error) {
    throw_damaged(what, error.getDescription().cStr());
  }
}

std::vector<std::byte> flatten(capnp::MessageBuilder& message) {
  std::vector<std::uint64_t> buffer(message.sizeInWords() + 1);
  BufferBuilder flat(buffer);
  flat.setRoot(message.getRoot<capnp::AnyStruct>().asReader());
  const ByteSpan bytes = flat.finish();
  return {bytes.begin(), bytes.end()};
}

kj::ArrayPtr<capnp::word> BufferBuilder::allocateSegment(unsigned minimum_words) {
  std::span<std::uint64_t> segment = buffer_.subspan(1);
  if (words_given_ == 0) {
    std::ranges::fill(segment, 0);
  } else {
    segment = overflow_.emplace_back(std::max<std::size_t>(minimum_words, words_given_));
  }
  words_given_ += segment.size();
  return {reinterpret_cast<capnp::word*>(segment.data()), segment.size()};
}

ByteSpan BufferBuilder::finish() {
  const std::size_t words = getSegmentsForOutput()[0].size();
  static_assert(std::endian::native == std::endian::little);
  buffer_[0] = std::uint64_t{words} << 32U;  // No further segments, then the size of the first.
  return std::as_bytes(buffer_.first(words + 1));
}

}  // namespace debrief::detail
