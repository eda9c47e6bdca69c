// What transfers and accessors do with fields whose type is known.
#include <cmath>
#include <limits>

#include "support/instances.h"

namespace {

struct TypeFixture {
  template <class T>
  FieldRef field_of(T value) const {
    return {instance_of(runtime.memory(), std::vector{value}), 0};
  }
  template <class T>
  static T value_in(const FieldRef& field) {
    return AffineAccessor<T>(field.instance, 0)[0];
  }
  /// The details of its failure, or nothing.
  std::string failure_of(const Transfer& transfer) {
    transfer.launch("subject", {.requests = collector.requests<OperationStatus>()});
    const OperationStatus status = collector.only().get<OperationStatus>().value();
    CHECK((status.succeeded() || status.error_code == Faults::ERROR_BAD_TRANSFER));
    return std::string(status.error_details.text());
  }
  template <class T, class Value>
  std::optional<T> filled(Value value) {
    const FieldRef field = field_of(T{});
    if (failure_of(Transfer(one).fill(field, value)).empty()) return value_in<T>(field);
    CHECK(value_in<T>(field) == T{});
    return std::nullopt;
  }

  Runtime runtime{{.cpus = 1}};
  Collector collector{runtime};
  Rect one{0, 0};
  FieldRef whole = field_of(0);
  FieldRef real = field_of(2.5F);
};

constexpr std::int32_t bits_of_one = 0x3f800000;

}  // namespace

TEST_CASE_METHOD(TypeFixture, "a fill's number is converted where that is exact") {
  enum Level { HIGH = 3 };
  CHECK(filled<float>(1) == 1.0F);
  CHECK(filled<double>(-1) == -1.0);
  CHECK(filled<double>(0.1F) == double{0.1F});
  CHECK(filled<float>(0.5) == 0.5F);
  CHECK(filled<float>(HIGH) == 3.0F);
  CHECK(filled<long double>(7) == 7.0L);
  CHECK(filled<int>(1.0) == 1);
  CHECK(filled<int>(-2.0F) == -2);
  CHECK(filled<std::int64_t>(-1) == -1);
  CHECK(filled<std::int64_t>(-0x1p63) == std::numeric_limits<std::int64_t>::min());
  CHECK(filled<std::uint8_t>(255) == 255);
  CHECK(filled<bool>(1) == true);
  CHECK(filled<float>(HUGE_VAL) == HUGE_VALF);
  CHECK(std::isnan(filled<float>(std::nan("")).value()));
}

TEST_CASE_METHOD(TypeFixture, "a fill fails if its field cannot hold the number exactly") {
  CHECK_THAT(failure_of(Transfer(one).fill(real, 0.1)),
             mentions("holds float, which cannot hold the double 0.1 exactly"));
  CHECK_FALSE(filled<float>(16'777'217));
  CHECK_FALSE(filled<float>(1e300));
  CHECK_FALSE(filled<double>(std::numeric_limits<std::uint64_t>::max()));
  CHECK_FALSE(filled<int>(1.5F));
  CHECK_FALSE(filled<int>(std::nanf("")));
  CHECK_FALSE(filled<int>(HUGE_VALF));
  CHECK_FALSE(filled<std::int64_t>(0x1p63));
  CHECK_FALSE(filled<std::uint64_t>(-1));
  CHECK_FALSE(filled<std::uint8_t>(256));
  CHECK_FALSE(filled<bool>(char{2}));
}

TEST_CASE_METHOD(TypeFixture, "no part of a transfer takes one type of number for another") {
  const FieldRef index = field_of(0);
  const Reduction tally =
      runtime.register_reduction<int, float>("tally", [](int& count, float /*value*/) { ++count; });
  for (const Transfer& transfer :
       {Transfer(one).copy(whole, real), Transfer(one).copy(real, whole),
        Transfer(one).reduce(real, real, Reduction::sum<int>()),
        Transfer(one).reduce(whole, real, Reduction::maximum<int>()),
        Transfer(one).reduce(whole, whole, tally), Transfer(one).reduce(real, real, tally),
        Transfer(one).gather({real, whole}, index, real), Transfer(one).scatter(real, index, {real, whole}),
        Transfer(one).gather({whole}, index, whole, Reduction::sum<float>())}) {
    CHECK_THAT(failure_of(transfer), mentions("holds float") && mentions("holds int32"));
  }
  CHECK_THAT(failure_of(Transfer(one).gather({whole}, field_of(0.0F), whole)),
             mentions("holds float, but an index"));
  CHECK_THAT(failure_of(Transfer(one).scatter(whole, field_of(0.0), {whole})),
             mentions("holds double, but an index"));
  CHECK_REFUSED(AffineAccessor<const int>(real.instance, 0), UsageError,
                "holds float, but the accessor is for int32");
  CHECK(value_in<float>(real) == 2.5F);
  CHECK(failure_of(Transfer(one).reduce(real, whole, tally)).empty());
  CHECK(value_in<int>(whole) == 1);
}

TEST_CASE_METHOD(TypeFixture, "integers of one size stand for each other") {
  CHECK(filled<unsigned>(-1) == 0xffffffffU);
  CHECK(filled<long>(5LL) == 5);
  CHECK(failure_of(
            Transfer(one).copy(field_of(7U), whole).reduce(field_of(-2), whole, Reduction::sum<unsigned>()))
            .empty());
  CHECK(value_in<unsigned>(whole) == 5);
}

TEST_CASE_METHOD(TypeFixture, "bytes are moved and reached as they are") {
  const FieldRef untyped{runtime.memory().create_instance("bytes", {one, {{0, 4}}}), 0};
  const FieldRef real_bytes{real.instance, 0, 4};
  for (const Transfer& transfer :
       {Transfer(one).fill(real, std::as_bytes(std::span(&bits_of_one, 1))),
        Transfer(one).fill(real_bytes, bits_of_one), Transfer(one).fill(real, std::array{bits_of_one}),
        Transfer(one).copy(field_of(bits_of_one), real_bytes)}) {
    AffineAccessor<float>(real.instance, 0)[0] = 0;
    CHECK(failure_of(transfer).empty());
    CHECK(value_in<float>(real) == 1.0F);
  }
  CHECK(failure_of(Transfer(one).copy(real, untyped)).empty());
  CHECK(value_in<int>(untyped) == bits_of_one);
  CHECK(std::bit_cast<int>(value_in<std::array<std::byte, 4>>(real)) == bits_of_one);
  CHECK_THAT(failure_of(Transfer(one).fill(untyped, 1.0)), mentions("the value to fill it with has 8"));
}

TEST_CASE_METHOD(TypeFixture, "a field compares by id and size, and loses its type with its size") {
  STATIC_REQUIRE(Field::of<float>(3) == Field{3, 4});
  Field pair = Field::of<float>(0);
  pair.size *= 2;
  const FieldRef field{runtime.memory().create_instance("pairs", {one, {pair}}), 0};
  CHECK(failure_of(Transfer(one).fill(field, std::int64_t{-1})).empty());
  CHECK(value_in<std::int64_t>(field) == -1);
}

TEST_CASE_METHOD(TypeFixture, "a subgraph's fill is converted each time, also in a copy of a layout") {
  const FieldRef twin{runtime.memory().create_instance("twin", real.instance.layout()), 0};
  SubgraphDefinition<int> definition;
  definition.add_transfer("fill", Transfer(one).fill(twin, 4));
  const Subgraph subgraph("filler", definition);
  for (int i = 0; i < 2; ++i) {
    AffineAccessor<float>(twin.instance, 0)[0] = 0;
    subgraph.instantiate(i).wait();
    CHECK(value_in<float>(twin) == 4.0F);
  }
}
