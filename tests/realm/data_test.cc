// Geometry, instances and transfers.
#include "support/realm_harness.h"

namespace {

using debrief::UsageError;
using Sizes = std::vector<size_t>;
using Fields = std::vector<CopySrcDstField>;

struct Data : Client {
  Data() : Client({"-ll:cpu", "2", "-ll:csize", "1"}) {}

  template <class Space, class FieldSizes = Sizes>
  RegionInstance create(const Space& space, const FieldSizes& sizes, size_t block_size = 0) const {
    RegionInstance instance;
    RegionInstance::create_instance(instance, memory, space, sizes, block_size, none).wait();
    return instance;
  }
};

CopySrcDstField field(RegionInstance instance, FieldID id, size_t size) {
  return CopySrcDstField().set_field(instance, id, size);
}

template <int N>
std::string visited(PointInRectIterator<N> points) {
  std::string text;
  for (; points.valid; points.step()) text += text_of(points.p);
  return text;
}

struct Horner {
  using LHS = long;
  using RHS = int;
  template <bool Exclusive>
  static void apply(LHS& left, RHS right) {
    left = 10 * left + right;
  }
  template <bool Exclusive>
  void fold(RHS& left, RHS right) const {
    left += right;
  }
};

}  // namespace

TEST_CASE("Realm's points and rectangles") {
  STATIC_REQUIRE(std::is_trivially_copyable_v<Point<2>> && std::is_trivially_copyable_v<Rect<3, long long>> &&
                 std::is_trivially_copyable_v<IndexSpace<1>>);
  STATIC_REQUIRE(std::is_same_v<Point<2>, Point<2, int>> && !std::is_convertible_v<int, Point<2>>);
  Point<1> single = size_t{7};
  single[0] += 1;
  CHECK((single == 8 && single + 1 == 9 && single < Point<1>(9LL) && single != Point<1, char>(3)));
  const Point<3, long long> corner = Point<3>(1, 2U, size_t{3}) + Point<3>::ONES() - Point<3>::ZEROES();
  CHECK(text_of(corner) == "<2,3,4>");

  const Rect<2> rect({0, -1}, {3, 1});
  CHECK(rect.volume() == 12);
  CHECK((rect.contains(Point<2>(3, -1)) && !rect.contains(Point<2>(4, 0)) &&
         rect.contains(Rect<2>({1, 0}, {2, 1}))));
  CHECK(rect.intersection(Rect<2>({2, 1}, {9, 9})) == Rect<2>({2, 1}, {3, 1}));
  CHECK_FALSE(rect.overlaps(Rect<2>({4, 0}, {5, 0})));
  CHECK(text_of(rect) == "<0,-1>..<3,1>");
  CHECK((Rect<1>(5, 4).empty() && Rect<3>::make_empty().volume() == 0 && Rect<1>(0, 9).contains(9)));

  const IndexSpace<2> space = rect;
  CHECK((space.bounds == rect && space.volume() == 12 && space.dense() && !space.empty() &&
         space.contains({0, 0})));
  CHECK(text_of(space) == "IS:<0,-1>..<3,1>,dense");
}

TEST_CASE("Realm's iterators visit each rectangle and point once") {
  const Rect<2> rect({0, 5}, {1, 6});
  CHECK(visited<2>(rect) == "<0,5><1,5><0,6><1,6>");
  CHECK(visited<2>({rect, false}) == "<0,5><0,6><1,5><1,6>");
  CHECK(visited<1>(Rect<1>(INT_MAX, INT_MAX)) == "<2147483647>");
  CHECK(visited<1>(Rect<1>(1, 0)).empty());
  IndexSpaceIterator<2> rects(rect);
  CHECK((rects.valid && rects.rect == rect));
  CHECK_FALSE((rects.step() || rects.valid));
  rects.reset(rect, Rect<2>({1, 0}, {9, 5}));
  CHECK((rects.valid && rects.rect.volume() == 1));
  CHECK_FALSE(IndexSpaceIterator<1>(IndexSpace<1>::make_empty()).valid);
}

TEST_CASE_METHOD(Data, "a field's id is its offset, and the block size picks the arrangement") {
  const size_t block_size = GENERATE(0, 1);
  const Rect<2> rect({1, 1}, {4, 3});
  const RegionInstance instance = create(IndexSpace<2>(rect), Sizes{8, 4, 4}, block_size);
  CHECK(instance.fetch_metadata(cpus[1]).has_triggered());
  CHECK(instance.get_indexspace<2>().bounds == rect);
  const AffineAccessor<double, 2> first(instance, 0);
  const AffineAccessor<int, 2> last(instance, 12, rect);
  first[{2, 3}] = 0.5;
  last.write({2, 3}, 7);
  CHECK((first.read({2, 3}) == 0.5 && *last.ptr({2, 3}) == 7));
  CHECK(last.ptr({2, 1}) - last.ptr({1, 1}) == (block_size == 0 ? 1 : 4));
  CHECK(static_cast<void*>(AffineAccessor<int, 2>(instance, 0, 4).ptr({1, 1})) ==
        reinterpret_cast<char*>(first.ptr({1, 1})) + 4);
  CHECK_REFUSED((AffineAccessor<int, 2>(instance, 1)), UsageError, "no field 1");
  CHECK_REFUSED((AffineAccessor<double, 2>(instance, 8)), UsageError, "4 bytes");
  CHECK_REFUSED((AffineAccessor<int, 2>(instance, 8, Rect<2>({1, 1}, {5, 3}))), UsageError,
                "outside the bounds");
  instance.destroy();
  CHECK(instance.get_location() == memory);
}

TEST_CASE_METHOD(Data, "a Realm instance reports its life") {
  const UserEvent gate = UserEvent::create_user_event();
  RegionInstance instance;
  const Event ready =
      RegionInstance::create_instance(instance, memory, Rect<3, long long>({0, 0, 0}, {1, 1, 1}),
                                      std::map<FieldID, size_t>{{101, 8}, {102, 4}}, 0,
                                      requests<InstanceStatus, InstanceAbnormalStatus, InstanceAllocResult,
                                               InstanceTimeline, InstanceMemoryUsage>(),
                                      gate);
  CHECK_FALSE(ready.has_triggered());
  const bool is_destroyed = GENERATE(true, false);
  if (is_destroyed) instance.destroy(ready);
  gate.trigger();
  finish();
  const ProfilingResponse response = next();
  CHECK(measured<InstanceStatus>(response).result ==
        (is_destroyed ? InstanceStatus::DESTROYED_SUCCESSFULLY : InstanceStatus::ALLOCATED));
  CHECK_FALSE(response.has_measurement<InstanceAbnormalStatus>());
  CHECK(measured<InstanceAllocResult>(response).success);
  const auto usage = measured<InstanceMemoryUsage>(response);
  CHECK((usage.instance == instance && usage.memory == memory && usage.bytes == 96));
  const auto timeline = measured<InstanceTimeline>(response);
  CHECK((timeline.instance == instance && 0 < timeline.create_time &&
         timeline.create_time <= timeline.ready_time));
  CHECK((is_destroyed ? timeline.delete_time >= timeline.ready_time
                      : timeline.delete_time == InstanceTimeline::INVALID_TIMESTAMP));
}

TEST_CASE_METHOD(Data, "allocation makes progress while a task holds its processor") {
  const Rect<1> half(1, memory.capacity() / 2);
  const std::array instances{create(half, {1}), create(half, {1})};
  RegionInstance refused;
  CHECK(is_poisoned(RegionInstance::create_instance(refused, memory, Rect<1>(0, 0), Sizes{1}, 0,
                                                    requests<InstanceAbnormalStatus>())));
  CHECK(measured<InstanceAbnormalStatus>(next()).result == InstanceStatus::FAILED_ALLOCATION);
  refused.destroy();

  const UserEvent gate = UserEvent::create_user_event();
  instances[0].destroy(gate);
  const Event task = spawn(cpus[1], [&] {
    RegionInstance deferred;
    RegionInstance::create_instance(deferred, memory, half, Sizes{1}, 0, requests<InstanceAllocResult>())
        .external_wait();
  });
  CHECK(measured<InstanceAllocResult>(next()).success);
  CHECK_FALSE(task.has_triggered());
  gate.trigger();
  CHECK_FALSE(is_poisoned(task));
}

TEST_CASE_METHOD(Data, "a Realm copy moves fields, fills others, and lists both") {
  const IndexSpace<1> space = Rect<1>(0, 9);
  const RegionInstance from = create(space, {8});
  const RegionInstance to = create(space, {4, 4}, 1);
  AffineAccessor<std::array<int, 2>, 1>(from, 0)[9] = {5, 6};
  Fields sources(2);
  sources[0].inst = from;
  sources[0].field_id = 0;
  sources[0].size = 4;
  sources[1].set_fill(2.5F);
  const UserEvent gate = UserEvent::create_user_event();
  const Event copied = space.copy(sources, {field(to, 0, 4), field(to, 4, 4)},
                                  requests<OperationCopyInfo, OperationMemoryUsage>(), gate, 1);
  CHECK_FALSE(copied.has_triggered());
  gate.trigger();
  copied.wait();
  CHECK(AffineAccessor<int, 1>(to, 0)[9] == 5);
  CHECK(AffineAccessor<float, 1>(to, 4)[0] == 2.5F);

  const ProfilingResponse response = next();
  const auto usage = measured<OperationMemoryUsage>(response);
  CHECK((usage.source == Memory::NO_MEMORY && usage.target == memory && usage.size == 80));
  const std::vector<OperationCopyInfo::InstInfo> entries = measured<OperationCopyInfo>(response).inst_info;
  REQUIRE(entries.size() == 2);
  const std::vector<RegionInstance> read = entries[0].src_insts;
  CHECK(read == std::vector{from});
  CHECK((entries[0].request_type == OperationCopyInfo::COPY && entries[0].num_hops == 1 &&
         entries[0].src_fields == std::vector{0}));
  CHECK(
      (entries[0].src_indirection_inst == RegionInstance::NO_INST && entries[0].dst_indirection_field == 0));
  CHECK((entries[1].request_type == OperationCopyInfo::FILL && entries[1].src_insts.empty()));
  CHECK((entries[1].dst_insts == std::vector{to} && entries[1].dst_fields == std::vector{4}));
}

TEST_CASE_METHOD(Data, "a Realm fill takes one value for all its targets, or one for each") {
  const Rect<1> rect(0, 3);
  const RegionInstance instance = create(rect, {4, 4});
  const Fields both{field(instance, 0, 4), field(instance, 4, 4)};
  const auto last_values = [&] {
    return std::array{AffineAccessor<int, 1>(instance, 0)[3], AffineAccessor<int, 1>(instance, 4)[3]};
  };
  const std::array values{1, 2};
  rect.fill(both, none, values.data(), sizeof values).wait();
  CHECK(last_values() == values);
  IndexSpace<1>(rect).fill(both, none, &values[1], sizeof(int), Event::NO_EVENT, 1).wait();
  CHECK(last_values() == std::array{2, 2});
  Rect<1>(1, 0).fill(both, requests<OperationMemoryUsage>(), values.data(), sizeof(int));
  CHECK(measured<OperationMemoryUsage>(next()).size == 0);

  CHECK_REFUSED(rect.fill(both, none, values.data(), 6), UsageError, "too few");
  CHECK_REFUSED(rect.copy({both[0]}, both, none), UsageError, "as many sources as targets");
  CHECK_REFUSED(rect.copy({CopySrcDstField().set_field(instance, 0, 2, 2)}, {field(instance, 4, 2)}, none),
                UsageError, "offset");
  CHECK_REFUSED(rect.copy(Fields(1), {both[0]}, none), UsageError, "names no instance");
}

TEST_CASE_METHOD(Data, "a Realm reduction applies or folds") {
  CHECK(runtime.register_reduction<Horner>(7));
  CHECK_FALSE(runtime.register_reduction<Horner>(7));
  const Rect<1> rect(0, 0);
  const RegionInstance instance = create(rect, {8, 4, 4});
  long& total = AffineAccessor<long, 1>(instance, 0)[0] = 4;
  AffineAccessor<int, 1>(instance, 8)[0] = 2;
  int& folded = AffineAccessor<int, 1>(instance, 12)[0] = 3;
  const Fields digit{field(instance, 8, 4)};
  rect.copy(digit, {field(instance, 0, 8).set_redop(7, false)}, requests<OperationCopyInfo>()).wait();
  rect.copy(digit, {field(instance, 12, 4).set_redop(7, true, true)}, none).wait();
  CHECK(total == 42);
  CHECK(folded == 5);
  CHECK(measured<OperationCopyInfo>(next()).inst_info.at(0).request_type == OperationCopyInfo::REDUCE);
  CHECK_REFUSED(rect.copy(digit, {field(instance, 12, 4).set_redop(8, false)}, none), UsageError,
                "reduction 8");
}
