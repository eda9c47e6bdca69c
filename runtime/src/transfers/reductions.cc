#include "transfers/reductions.h"

#include <fmt/format.h>

#include <cmath>
#include <map>

namespace debrief::detail {
namespace {

using BuiltIns = std::map<std::uint32_t, Reducer>;

template <class T>
void add_operators(BuiltIns& table, std::string_view type) {
  const auto add = [&](Operator applied, std::string_view name, auto combine) {
    const auto fold = [combine](T& target, const T& source) {
      target = static_cast<T>(combine(target, source));
    };
    table.emplace(built_in_reduction<T>(applied),
                  reducer_for<T, T>(fmt::format("{} of {}", name, type), fold));
  };
  // Unsigned arithmetic wraps round, where signed would be undefined.
  using Wide = std::conditional_t<Integer<T>, std::uint64_t, T>;
  add(Operator::SUM, "sum", [](T a, T b) { return static_cast<Wide>(a) + static_cast<Wide>(b); });
  add(Operator::PRODUCT, "product", [](T a, T b) { return static_cast<Wide>(a) * static_cast<Wide>(b); });
  add(Operator::MINIMUM, "minimum", [](T a, T b) { return b < a || std::isnan(b) ? b : a; });
  add(Operator::MAXIMUM, "maximum", [](T a, T b) { return b > a || std::isnan(b) ? b : a; });
  if constexpr (Integer<T>) {
    add(Operator::BIT_AND, "bit_and", std::bit_and<T>());
    add(Operator::BIT_OR, "bit_or", std::bit_or<T>());
    add(Operator::BIT_XOR, "bit_xor", std::bit_xor<T>());
  }
}

const BuiltIns& built_ins() {
  // Never destroyed, since a runtime that is a static object may outlive it.
  static const BuiltIns* const table = [] {
    auto all = std::make_unique<BuiltIns>();
    add_operators<std::int8_t>(*all, "int8");
    add_operators<std::int16_t>(*all, "int16");
    add_operators<std::int32_t>(*all, "int32");
    add_operators<std::int64_t>(*all, "int64");
    add_operators<std::uint8_t>(*all, "uint8");
    add_operators<std::uint16_t>(*all, "uint16");
    add_operators<std::uint32_t>(*all, "uint32");
    add_operators<std::uint64_t>(*all, "uint64");
    add_operators<float>(*all, "float");
    add_operators<double>(*all, "double");
    return all.release();
  }();
  return *table;
}

}  // namespace

Reduction Reductions::add(Reducer reducer) {
  check_data_size("a reduction's name", reducer.name.size());
  std::string name = reducer.name;
  return {registered_.add(std::move(name), std::move(reducer))};
}

std::optional<std::uint32_t> Reductions::ordinal_of(Reduction reduction) const {
  if (registered_.find(reduction.id) == nullptr) return std::nullopt;
  return registered_.ordinal_of(reduction.id);
}

std::optional<Reduction> Reductions::find(std::string_view name, std::uint32_t ordinal) const {
  const std::uint32_t id = registered_.id_of(name, ordinal);
  return id != 0 ? std::optional(Reduction{id}) : std::nullopt;
}

const Reducer& Reductions::at(Reduction reduction) const {
  if (const Reducer* registered = registered_.find(reduction.id)) return *registered;
  if (const auto found = built_ins().find(reduction.id); found != built_ins().end()) return found->second;
  throw UsageError(fmt::format("reduction {} was not registered with this runtime", reduction.id));
}

// Locks in ascending order, so that two exclusions cannot deadlock.
Reductions::Exclusion::Exclusion(Reductions& reductions, std::uint64_t targets)
    : reductions_(reductions), targets_(targets) {
  for (std::uint64_t rest = targets_; rest != 0; rest &= rest - 1)
    reductions_.locks_.at(std::countr_zero(rest)).lock();
}

Reductions::Exclusion::~Exclusion() {
  for (std::uint64_t rest = targets_; rest != 0; rest &= rest - 1)
    reductions_.locks_[std::countr_zero(rest)].unlock();
}

}  // namespace debrief::detail
