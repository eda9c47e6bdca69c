// Writes a Cap'n Proto message from front to back. The library's builders make several calls for each
// pointer, which would be most of the cost of a response.
//
// The caller names a field by its place, as `capnp compile -ocapnp SCHEMA` prints it: `bits[From, To)` or
// `ptr[Slot]`. Cap'n Proto never moves a field when a schema grows. Messages are read with the generated
// code, so a round trip checks each place.
#pragma once

#include <debrief/profiling/byte_array.h>
#include <debrief/profiling/clock.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace debrief::detail {

static_assert(std::endian::native == std::endian::little);

class StructWriter;

/// One framed message of one segment. A small one touches no heap. Whatever adds to it throws
/// `std::bad_alloc` if there is no memory, or if it would be larger than a message can be.
class MessageWriter {
 public:
  MessageWriter() {}  // NOLINT(modernize-use-equals-default): that would zero the buffer.
  MessageWriter(const MessageWriter&) = delete;
  MessageWriter& operator=(const MessageWriter&) = delete;

  /// Call it once, before anything else.
  template <class Wire>
  StructWriter init_root();

  /// The result is valid for as long as the writer is.
  ByteSpan finish() {
    words_[0] = std::uint64_t{used_ - 1} << 32U;  // No further segments, then the size of the first.
    return std::as_bytes(std::span(words_, used_));
  }

 private:
  friend class StructWriter;

  /// The index of a word. It stays valid when the buffer grows.
  using Place = std::uint32_t;
  /// Limits both the words of a message and the elements of a list.
  static constexpr std::size_t most = (std::size_t{1} << 29U) - 1;

  /// The words are not cleared.
  Place allocate(std::size_t words) {
    if (words > capacity_ - used_) [[unlikely]]
      grow(words);
    return std::exchange(used_, used_ + static_cast<Place>(words));
  }

  [[gnu::noinline]] void grow(std::size_t words) {
    if (words > most - used_) throw std::bad_alloc();
    const std::size_t capacity = std::min(2 * std::size_t{capacity_} + words, most);
    auto larger = std::make_unique_for_overwrite<std::uint64_t[]>(capacity);  // NOLINT(*-avoid-c-arrays)
    std::copy_n(words_, used_, larger.get());
    on_heap_ = std::move(larger);
    words_ = on_heap_.get();
    capacity_ = static_cast<Place>(capacity);
  }

  static constexpr Place stack_words = 256;
  std::array<std::uint64_t, stack_words> on_stack_;
  std::unique_ptr<std::uint64_t[]> on_heap_;  // NOLINT(*-avoid-c-arrays): a vector would clear it.
  std::uint64_t* words_ = on_stack_.data();
  Place capacity_ = stack_words;
  Place used_ = 2;  // The segment table and the root's pointer come first.
};

// NOLINTBEGIN(clang-analyzer-security.ArrayBound): it does not see that a place is within any later buffer.

/// A struct of a message. Its fields start with their defaults, and each may be set once.
class StructWriter {
 public:
  /// For a number, an enumerant, a flag or the tag of a union, whose default is zero.
  template <unsigned From, unsigned To, class Value>
  void set(Value value) const {
    static_assert(From < To && From / 64 == (To - 1) / 64);
    std::uint64_t bits = 0;
    if constexpr (std::is_floating_point_v<Value>) {
      bits = std::bit_cast<std::uint64_t>(value);
    } else {
      bits = static_cast<std::uint64_t>(value) & (~std::uint64_t{0} >> (64 - (To - From)));
    }
    message_.words_[data_ + From / 64] |= bits << (From % 64);
  }
  /// For a time whose default is `never`. A field is stored as its difference in bits from its default.
  template <unsigned From, unsigned To>
  void set_time(Timestamp time) const {
    set<From, To>(time ^ INVALID_TIMESTAMP);
  }
  /// For a count whose default is -1.
  template <unsigned From, unsigned To>
  void set_count(long long count) const {
    set<From, To>(~count);
  }

  template <unsigned Slot>
  void set_data(ByteSpan bytes) const {
    copy_list(pointers_ + Slot, BYTES, bytes.size(), bytes, bytes.size());
  }
  template <unsigned Slot>
  void set_text(std::string_view text) const {
    copy_text(pointers_ + Slot, text);
  }
  /// For a list of numbers, or of ids that are nothing but a number.
  template <unsigned Slot, class Number>
  void set_numbers(const std::vector<Number>& numbers) const {
    static_assert(std::has_unique_object_representations_v<Number> &&
                  (sizeof(Number) == 4 || sizeof(Number) == 8));
    const ByteSpan bytes = std::as_bytes(std::span(numbers));
    copy_list(pointers_ + Slot, sizeof(Number) == 4 ? HALF_WORDS : WORDS, numbers.size(), bytes,
              bytes.size());
  }
  template <unsigned Slot>
  void set_texts(const std::vector<std::string>& texts) const {
    Place next = add_list(pointers_ + Slot, POINTERS, texts.size(), texts.size());
    for (const std::string& text : texts) copy_text(next++, text);
  }

  template <unsigned Slot, class Wire>
  StructWriter init() const {
    return add_struct<Wire>(message_, pointers_ + Slot);
  }

  /// The structs of a list. Each must be taken before the message is finished.
  template <class Wire>
  class Elements {
   public:
    StructWriter next() { return cleared<Wire>(message_, std::exchange(next_, next_ + size_of<Wire>)); }

   private:
    friend class StructWriter;
    Elements(MessageWriter& message, MessageWriter::Place first) : message_(message), next_(first) {}

    MessageWriter& message_;
    MessageWriter::Place next_;
  };
  template <unsigned Slot, class Wire>
  Elements<Wire> init_list(std::size_t count) const {
    const std::size_t words = count * size_of<Wire>;
    const Place tag = add_list(pointers_ + Slot, STRUCTS, words, words + 1);
    message_.words_[tag] = std::uint64_t{count} << 2U | shape_of<Wire> << 32U;
    return {message_, tag + 1};
  }
  /// Writes a list of structs, by calling `write(StructWriter, value)` for each of `values`.
  template <unsigned Slot, class Wire, class Values, class Write>
  void set_list(const Values& values, Write write) const {
    auto elements = init_list<Slot, Wire>(values.size());
    for (const auto& value : values) write(elements.next(), value);
  }

 private:
  friend class MessageWriter;
  using Place = MessageWriter::Place;
  enum ElementSize : std::uint64_t { BYTES = 2, HALF_WORDS = 4, WORDS = 5, POINTERS = 6, STRUCTS = 7 };

  template <class Wire>
  static constexpr Place data_words_of = Wire::_capnpPrivate::dataWordSize;
  template <class Wire>
  static constexpr Place size_of = data_words_of<Wire> + Wire::_capnpPrivate::pointerCount;
  template <class Wire>
  static constexpr std::uint64_t shape_of = data_words_of<Wire> |
                                            (size_of<Wire> - data_words_of<Wire>) << 16U;

  StructWriter(MessageWriter& message, Place data, Place pointers)
      : message_(message), data_(data), pointers_(pointers) {}

  template <class Wire>
  static StructWriter cleared(MessageWriter& message, Place start) {
    // The compiler would make a loop or `memset` into a string instruction, which is slow to start.
    [words = message.words_ + start]<std::size_t... Index>(std::index_sequence<Index...>) {
      ((words[Index] = 0), ...);
    }
    (std::make_index_sequence<size_of<Wire>>());
    return {message, start, start + data_words_of<Wire>};
  }

  template <class Wire>
  static StructWriter add_struct(MessageWriter& message, Place pointer) {
    const Place start = message.allocate(size_of<Wire>);
    message.words_[pointer] = std::uint64_t{start - pointer - 1} << 2U | shape_of<Wire> << 32U;
    return cleared<Wire>(message, start);
  }

  Place add_list(Place pointer, ElementSize size, std::size_t length, std::size_t words) const {
    if (length > MessageWriter::most) throw std::bad_alloc();
    const Place start = message_.allocate(words);
    message_.words_[pointer] = 1U | std::uint64_t{start - pointer - 1} << 2U | (size | length << 3U) << 32U;
    return start;
  }

  /// The list takes `room` bytes, which begin with `bytes`. The rest, up to a whole word, are zeros.
  void copy_list(Place pointer, ElementSize size, std::size_t length, ByteSpan bytes,
                 std::size_t room) const {
    const std::size_t words = (room + 7) / 8;
    const Place start = add_list(pointer, size, length, words);
    if (words != 0) message_.words_[start + words - 1] = 0;
    if (!bytes.empty()) std::memcpy(message_.words_ + start, bytes.data(), bytes.size());
  }

  void copy_text(Place pointer, std::string_view text) const {
    copy_list(pointer, BYTES, text.size() + 1, std::as_bytes(std::span(text)), text.size() + 1);
  }

  MessageWriter& message_;
  Place data_;
  Place pointers_;
};

// NOLINTEND(clang-analyzer-security.ArrayBound)

template <class Wire>
StructWriter MessageWriter::init_root() {
  return StructWriter::add_struct<Wire>(*this, 1);
}

}  // namespace debrief::detail
