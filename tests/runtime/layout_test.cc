#include <numeric>

#include "support/harness.h"

namespace {
enum : FieldID { FLAG, MASS, COUNT };
std::vector<Field> mixed_fields() {
  return {Field::of<char>(FLAG), Field::of<double>(MASS), Field::of<short>(COUNT)};
}
}  // namespace

TEST_CASE("a layout pads its fields as a C struct would") {
  CHECK(InstanceLayout{Rect::of_size(3), mixed_fields()}.bytes() == 8 + 24 + 6);
  CHECK(InstanceLayout{Rect::of_size(3), mixed_fields(), Arrangement::ARRAY_OF_STRUCTS}.bytes() == 72);
  CHECK(InstanceLayout{Rect{5, 4}, mixed_fields()}.bytes() == 0);
  CHECK(Rect{{-1, -1, 7}, {1, 2, 8}}.volume() == 24);
}

TEST_CASE("a bad layout is refused at the call") {
  Runtime runtime({.cpus = 1});
  const auto create = [&](const InstanceLayout& layout) {
    return runtime.memory().create_instance("bad", layout);
  };
  CHECK_REFUSED(create({Rect{0, 9}, {}}), UsageError, "at least one field");
  CHECK_REFUSED(create({Rect{0, 9}, {{7, 0}}}), UsageError, "field 7 has a size of zero");
  CHECK_REFUSED(create({Rect{0, 9}, {{7, 4}, {1, 4}, {7, 8}}}), UsageError, "field 7 is listed twice");
  CHECK_REFUSED(create({Rect{INT64_MIN, INT64_MAX}, {{0, 1}}}), LimitError, "2^60");
  CHECK_REFUSED(create({Rect::of_size(1LL << 32, 1LL << 32), {{0, 1}}}), LimitError, "2^60");
  CHECK_REFUSED(create({Rect{0, 1}, {{0, SIZE_MAX}}}), LimitError, "2^60");
  CHECK_REFUSED(Memory().capacity(), UsageError, "no memory");
  CHECK_REFUSED(Memory(MemoryId::make(0, MemoryKind::SYSTEM, 5)).used(), UsageError, "no system memory 5");
  CHECK_REFUSED(runtime.create_memory(100), UsageError, "multiple of 32");
  CHECK_REFUSED(runtime.create_memory(std::size_t{1} << 62U), LimitError, "address space");
}

TEST_CASE("each value of each field has a place of its own") {
  Runtime runtime({.cpus = 1});
  const Rect bounds = GENERATE(Rect{-3, 9}, Rect{{2, -2}, {6, 1}}, Rect{{0, 5, -1}, {2, 8, 3}});
  const InstanceLayout layout{bounds, mixed_fields(),
                              GENERATE(Arrangement::STRUCT_OF_ARRAYS, Arrangement::ARRAY_OF_STRUCTS)};
  const RegionInstance grid = runtime.memory().create_instance("grid", layout);
  CHECK((grid.layout() == layout));
  CHECK(grid.memory() == runtime.memory());

  const AffineAccessor<char> flag(grid, FLAG);
  const AffineAccessor<double> mass(grid, MASS);
  const AffineAccessor<short> count(grid, COUNT);
  std::vector<Point> points;
  for (Coordinate z = bounds.lo.z; z <= bounds.hi.z; ++z) {
    for (Coordinate y = bounds.lo.y; y <= bounds.hi.y; ++y) {
      for (Coordinate x = bounds.lo.x; x <= bounds.hi.x; ++x) points.emplace_back(x, y, z);
    }
  }
  for (int i = 0; i < std::ssize(points); ++i) {
    std::tie(flag[points[i]], mass[points[i]], count[points[i]]) = std::tuple(i, i + 0.5, -i);
  }
  for (int i = 0; i < std::ssize(points); ++i) {
    CHECK((std::tuple(flag.at(points[i]), mass.at(points[i]), count.at(points[i])) ==
           std::tuple(i, i + 0.5, -i)));
    CHECK(reinterpret_cast<char*>(&mass[points[i]]) - reinterpret_cast<char*>(&mass[bounds.lo]) ==
          i * mass.strides().x);
  }
  CHECK(mass.strides().x == (layout.arrangement == Arrangement::STRUCT_OF_ARRAYS ? 8 : 24));
}

TEST_CASE("an accessor names what is wrong") {
  Runtime runtime({.cpus = 1});
  const UserEvent gate = UserEvent::create();
  const RegionInstance grid =
      runtime.memory().create_instance("grid", {Rect{0, 9}, mixed_fields()}, {.after = gate});
  CHECK_REFUSED(AffineAccessor<double>(grid, MASS), UsageError, "wait until it is ready");
  gate.trigger();
  CHECK_REFUSED(AffineAccessor<double>(grid, 9), UsageError, "no field 9");
  CHECK_REFUSED(AffineAccessor<float>(grid, MASS), UsageError, "values of 8 bytes");
  CHECK_REFUSED(AffineAccessor<const double>(grid, MASS).at(10), UsageError, "(10, 0, 0) is outside");
  grid.destroy();
  CHECK_REFUSED(AffineAccessor<double>(grid, MASS), UsageError, "has been destroyed");
}

TEST_CASE("an instance can wrap the user's buffer, which takes no capacity") {
  Runtime runtime({.cpus = 1, .memory_size = 32});
  std::vector<double> values(12);
  std::iota(values.begin(), values.end(), 0);
  const std::span<std::byte> buffer = std::as_writable_bytes(std::span(values));
  const auto wrap = [&](Coordinate rows, std::span<std::byte> bytes) {
    return runtime.memory().wrap_instance("mine", {Rect::of_size(4, rows), {Field::of<double>(MASS)}}, bytes);
  };
  const AffineAccessor<double> mass(wrap(3, buffer), MASS);
  CHECK(&mass[{1, 2}] == &values[9]);
  CHECK(runtime.memory().used() == 0);
  CHECK_REFUSED(wrap(4, buffer), UsageError, "has 96 bytes, but its layout needs 128");
  CHECK_REFUSED(wrap(2, buffer.subspan(4)), UsageError, "aligned to 8");
}

TEST_CASE("a memory's pages are touched lazily") {
  Runtime runtime({.cpus = 1});
  const std::size_t before = resident_bytes();
  const Memory large = runtime.create_memory(std::size_t{8} << 30U);
  const RegionInstance all =
      large.create_instance("all", {Rect::of_size(1 << 30), {Field::of<double>(MASS)}});
  AffineAccessor<double>(all, MASS).at((1 << 30) - 1) = 1;
  CHECK(large.used() == large.capacity());
  CHECK(resident_bytes() < before + (std::size_t{32} << 20U));
  CHECK(runtime.memories() == std::vector{runtime.memory(), large});
}
