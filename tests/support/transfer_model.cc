#include "support/transfer_model.h"

#include <rapidcheck.h>

#include <algorithm>
#include <map>
#include <random>

using namespace debrief;

namespace {

int pick(int lowest, int highest) { return *rc::gen::resize(100, rc::gen::inRange(lowest, highest + 1)); }

std::vector<Point> points_of(const Rect& rect) {
  std::vector<Point> points;
  for (Coordinate z = rect.lo.z; z <= rect.hi.z; ++z) {
    for (Coordinate y = rect.lo.y; y <= rect.hi.y; ++y) {
      for (Coordinate x = rect.lo.x; x <= rect.hi.x; ++x) points.emplace_back(x, y, z);
    }
  }
  return points;
}

// Field `i` of every instance has `sizes[i]` bytes, and the last holds indices.
constexpr std::array<std::size_t, 10> sizes{1, 2, 3, 4, 4, 8, 8, 16, 40, sizeof(Point)};
constexpr FieldID index_field = 9;

template <std::size_t... Ids>
std::byte* address_of(RegionInstance instance, FieldID field, Point point,
                      std::index_sequence<Ids...> /*unused*/) {
  std::byte* address = nullptr;
  ((field == Ids
        ? void(address = AffineAccessor<std::array<std::byte, sizes[Ids]>>(instance, field).at(point).data())
        : void()),
   ...);
  return address;
}

using Bytes = std::vector<std::byte>;
using Key = std::tuple<InstanceId, FieldID, Coordinate, Coordinate, Coordinate>;

Key key_of(const FieldRef& field, Point point) {
  return {field.instance, field.field, point.x, point.y, point.z};
}

class Trial {
 public:
  explicit Trial(Runtime& runtime) : random_(static_cast<unsigned>(pick(0, 1 << 30))) {
    const int dimensions = pick(1, 3);
    for (int i = 0; i < dimensions; ++i) {
      domain_.lo.*axes.at(i) = pick(-3, 3);
      domain_.hi.*axes.at(i) = domain_.lo.*axes.at(i) + pick(0, 3);
    }
    for (RegionInstance& instance : instances_) instance = create(runtime.memory(), dimensions);
    const std::vector<Memory> memories = runtime.memories();
    for (const RegionInstance instance : instances_) {
      const Memory memory = memories.at(pick(0, static_cast<int>(memories.size()) - 1));
      twins_[instance] =
          memory == instance.memory() ? instance : memory.create_instance("twin", instance.layout());
      copy_all(instance, twins_[instance]);
    }
  }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() {
    for (const auto& [instance, twin] : twins_) {
      instance.destroy();
      if (twin != instance) twin.destroy();
    }
  }

  void run() {
    before_ = after_;
    Transfer transfer(domain_);
    for (int parts = pick(1, 4); parts > 0; --parts) add_part(transfer);
    RC_ASSERT(transfer.launch("random").wait_faultaware() == WaitResult::TRIGGERED);
    for (const auto& [instance, twin] : twins_) copy_all(twin, instance);
    for (const auto& [key, expected] : after_)
      RC_ASSERT(std::memcmp(addresses_.at(key), expected.data(), expected.size()) == 0);
  }

 private:
  static constexpr std::array axes{&Point::x, &Point::y, &Point::z};

  static void copy_all(RegionInstance source, RegionInstance target) {
    if (source == target) return;
    Transfer transfer(source.layout().bounds);
    for (FieldID id = 0; id <= index_field; ++id) transfer.copy({source, id}, {target, id});
    transfer.launch("all").wait();
  }

  FieldRef twin(const FieldRef& field) const { return {twins_.at(field.instance), field.field, field.bytes}; }

  Bytes random_bytes(std::size_t size) {
    Bytes bytes(size);
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(random_());
    return bytes;
  }

  RegionInstance create(Memory memory, int dimensions) {
    InstanceLayout layout{
        domain_, {}, pick(0, 1) == 0 ? Arrangement::STRUCT_OF_ARRAYS : Arrangement::ARRAY_OF_STRUCTS};
    for (int i = 0; i < dimensions; ++i) {
      layout.bounds.lo.*axes.at(i) -= pick(0, 2) / 2;  // Often flush with the domain, so that rows join up.
      layout.bounds.hi.*axes.at(i) += pick(0, 2) / 2;
    }
    for (FieldID id = 0; id <= index_field; ++id) layout.fields.push_back({id, sizes.at(id)});
    std::ranges::shuffle(layout.fields, random_);
    const RegionInstance instance = memory.create_instance("random", layout);

    const std::vector<Point> inside = points_of(domain_);
    for (const Point point : points_of(layout.bounds)) {
      for (const Field& field : layout.fields) {
        Bytes value = random_bytes(field.size);
        if (field.id == index_field)
          std::memcpy(value.data(), &inside[random_() % inside.size()], sizeof(Point));
        const Key key = key_of({instance, field.id}, point);
        addresses_[key] = address_of(instance, field.id, point, std::make_index_sequence<sizes.size()>());
        std::ranges::copy(after_[key] = value, addresses_[key]);
      }
    }
    return instance;
  }

  /// `size` bytes of a field that has at least that many.
  FieldRef any_field(std::size_t size) const {
    const auto first = static_cast<int>(std::ranges::find(sizes, size) - sizes.begin());
    const FieldID field =
        pick(first, pick(0, 3) == 0 ? index_field - 1 : std::min(first + 1, index_field - 1));
    return {instances_.at(pick(0, 2)), field, sizes.at(field) == size ? std::nullopt : std::optional(size)};
  }

  void add_part(Transfer& transfer) {
    enum Kind { FILL, COPY, GATHER, SCATTER };
    const int kind = pick(FILL, SCATTER);
    const bool reduces = kind != FILL && pick(0, 2) == 0;
    const std::size_t size = reduces ? sizeof(unsigned) : sizes.at(pick(0, index_field - 1));
    const FieldRef source = any_field(size);
    const FieldRef target = any_field(size);
    const FieldRef indices{instances_.at(pick(0, 2)), index_field};
    const Bytes constant = random_bytes(size);
    const auto reduction = reduces ? std::optional(Reduction::sum<unsigned>()) : std::nullopt;

    if (kind == FILL) transfer.fill(twin(target), constant);
    if (kind == COPY)
      reduction ? transfer.reduce(twin(source), twin(target), *reduction)
                : transfer.copy(twin(source), twin(target));
    if (kind == GATHER) transfer.gather({twin(source)}, twin(indices), twin(target), reduction);
    if (kind == SCATTER) transfer.scatter(twin(source), twin(indices), {twin(target)}, reduction);

    for (const Point point : points_of(domain_)) {
      const auto index = ByteArray(before_.at(key_of(indices, point))).as<Point>();
      const Bytes& from =
          kind == FILL ? constant : before_.at(key_of(source, kind == GATHER ? index : point));
      apply(from, after_.at(key_of(target, kind == SCATTER ? index : point)), size, reduces);
    }
  }

  static void apply(const Bytes& from, Bytes& to, std::size_t size, bool adds) {
    unsigned carry = 0;
    for (std::size_t i = 0; i < size; ++i) {
      carry += std::to_integer<unsigned>(from[i]) + (adds ? std::to_integer<unsigned>(to[i]) : 0);
      to[i] = static_cast<std::byte>(carry);
      carry /= 256;
    }
  }

  std::minstd_rand random_;
  Rect domain_;
  std::array<RegionInstance, 3> instances_;
  // What the transfers use: itself, or a copy in another memory.
  std::map<RegionInstance, RegionInstance> twins_;
  std::map<Key, std::byte*> addresses_;
  std::map<Key, Bytes> before_;
  std::map<Key, Bytes> after_;
};

}  // namespace

bool random_transfers_agree(Runtime& runtime) {
  return rc::check([&] {
    Trial trial(runtime);
    for (int i = 0; i < 5; ++i) trial.run();
  });
}
