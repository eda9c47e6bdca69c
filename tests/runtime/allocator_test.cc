// Random creations and destructions, against a model that marks cells in an array.
#include <rapidcheck.h>

#include <algorithm>

#include "support/harness.h"

namespace {

constexpr int cell_count = 24;
constexpr int cell_bytes = 32;
constexpr int vacant = -1;

/// What a memory holds and has promised. It knows the rules of docs/instances.md, but not where the runtime
/// plans to put anything: it tries every plan that they allow.
class Model {
 public:
  struct Item {
    int size = 0;
    EventState state = EventState::PENDING;
    bool is_due = false;  // Its destruction's precondition has triggered.
  };
  using Step = std::pair<int, bool>;  // An item, and whether this is its destruction.
  using Plan = std::vector<Step>;

  void place(int id, int offset) {
    RC_ASSERT(std::count(cells_.begin() + offset, cells_.begin() + offset + items[id].size, vacant) ==
              items[id].size);
    std::fill_n(cells_.begin() + offset, items[id].size, id);
    items[id].state = EventState::TRIGGERED;
    std::erase(plan, Step(id, false));
  }
  void remove(int id) {
    std::ranges::replace(cells_, id, vacant);
    std::erase_if(plan, [id](Step step) { return step.first == id; });
  }

  std::size_t used() const { return cell_bytes * (cell_count - std::ranges::count(cells_, vacant)); }
  std::optional<int> first_fit(int size) const {
    const auto* const found = std::search_n(cells_.begin(), cells_.end(), size, vacant);
    return found == cells_.end() ? std::nullopt : std::optional<int>(found - cells_.begin());
  }
  std::vector<int> waiting() const {
    std::vector<int> ids;
    for (const auto& [id, is_destruction] : plan) {
      if (!is_destruction) ids.push_back(id);
    }
    return ids;
  }

  /// Whether the plan can be carried out with each item at an end of a hole, or else anywhere.
  bool is_feasible(bool anywhere = false) const { return fits(cells_, plan, anywhere); }
  bool could_have_room_now(int id) const {
    Plan reordered = plan;
    std::erase(reordered, Step(id, false));
    reordered.emplace(reordered.begin(), id, false);
    return fits(cells_, reordered, false);
  }

  std::vector<Item> items;
  Plan plan;  // In order of request.

 private:
  using Cells = std::array<int, cell_count>;

  bool fits(Cells cells, std::span<const Step> steps, bool anywhere) const {
    for (; !steps.empty() && steps.front().second; steps = steps.subspan(1))
      std::ranges::replace(cells, steps.front().first, vacant);
    if (steps.empty()) return true;
    const int id = steps.front().first;
    const int size = items[id].size;
    const auto is_vacant = [&](int cell) {
      return cell >= 0 && cell < cell_count && cells.at(cell) == vacant;
    };
    for (int offset = 0; offset + size <= cell_count; ++offset) {
      if (std::count(cells.begin() + offset, cells.begin() + offset + size, vacant) != size) continue;
      if (!anywhere && is_vacant(offset - 1) && is_vacant(offset + size)) continue;
      Cells next = cells;
      std::fill_n(next.begin() + offset, size, id);
      if (fits(next, steps.subspan(1), anywhere)) return true;
    }
    return false;
  }

  Cells cells_ = [] {
    Cells cells{};
    cells.fill(vacant);
    return cells;
  }();
};

int below(std::size_t bound) { return *rc::gen::resize(100, rc::gen::inRange(0, static_cast<int>(bound))); }

int take_any(std::vector<int>& ids) {
  std::swap(ids[below(ids.size())], ids.back());
  const int id = ids.back();
  ids.pop_back();
  return id;
}

struct Trial {
  /// With few waiting, the runtime's search is complete, and the model's is quick.
  static constexpr std::size_t few = 4;

  Trial(Runtime& runtime, bool keeps_few_waiting)
      : memory(runtime.create_memory(std::size_t{cell_count} * cell_bytes)), is_exact(keeps_few_waiting) {
    const RegionInstance probe = create_instance(1);
    base = &AffineAccessor<char>(probe, 0)[0];
    probe.destroy();
  }

  RegionInstance create_instance(Coordinate cells) const {
    return memory.create_instance("item", {Rect::of_size(cells * cell_bytes), {{0, 1}}});
  }
  int offset_of(int id) const {
    return static_cast<int>((&AffineAccessor<char>(instances[id], 0)[0] - base) / cell_bytes);
  }

  void step() {
    const int choice = below(10);
    if (choice < 3 && !doomed.empty()) {
      below(6) == 0 ? poison_destruction(take_any(doomed)) : trigger_destruction(take_any(doomed));
    } else if (choice < 7 && !kept.empty()) {
      const int id = doomed.emplace_back(take_any(kept));
      if (model.items[id].state != EventState::POISONED) model.plan.emplace_back(id, true);
      instances[id].destroy(gates[id] = UserEvent::create());
    } else if (!is_exact || model.waiting().size() < few) {
      create(1 + below(9));
    }
  }

  void create(int size) {
    const int id = kept.emplace_back(static_cast<int>(instances.size()));
    const std::optional<int> lowest = model.waiting().empty() ? model.first_fit(size) : std::nullopt;
    model.items.push_back({size});
    model.plan.emplace_back(id, false);
    const bool must_fit = (is_exact || model.waiting().size() == 1) && model.is_feasible();
    ready.push_back(instances.emplace_back(create_instance(size)).ready());
    gates.emplace_back();
    if (lowest) RC_ASSERT(offset_of(id) == *lowest);
    if (!must_fit && ready[id].state() == EventState::POISONED) note_failure(id);
    observe();
    if (ready[id].state() == EventState::PENDING) check_none_waits_in_vain();
  }

  void trigger_destruction(int id) {
    model.items[id].is_due = true;
    if (model.items[id].state == EventState::TRIGGERED) model.remove(id);
    gates[id].trigger();
    observe();
    if (model.items[id].state == EventState::TRIGGERED) check_none_waits_in_vain();
  }

  void poison_destruction(int id) {
    std::erase(model.plan, Model::Step(id, true));
    const bool must_keep_all = is_exact && model.is_feasible();
    gates[id].cancel();
    kept.push_back(id);
    for (const int waiting : model.waiting()) {
      if (!must_keep_all && ready[waiting].state() == EventState::POISONED) note_failure(waiting);
    }
    observe();
  }

  void note_failure(int id) {
    model.items[id].state = EventState::POISONED;
    model.remove(id);
  }

  /// Tells the model which of the waiting have got their room. None has failed.
  void observe() {
    for (const int id : model.waiting()) {
      if (ready[id].state() == EventState::PENDING) continue;
      RC_ASSERT(ready[id].state() == EventState::TRIGGERED);
      model.items[id].state = EventState::TRIGGERED;
      model.items[id].is_due ? model.remove(id) : model.place(id, offset_of(id));
    }
    RC_ASSERT(memory.used() == model.used());
    if (is_exact) RC_ASSERT(model.is_feasible() || model.is_feasible(true));
  }

  void check_none_waits_in_vain() const {
    if (!is_exact) return;
    for (const int id : model.waiting()) RC_ASSERT(!model.could_have_room_now(id));
  }

  /// Each promise is kept before any destruction that was requested after it.
  int keep_promises() {
    int count = 0;
    for (const auto& [id, is_destruction] : Model::Plan(model.plan)) {
      if (is_destruction && !model.items[id].is_due) trigger_destruction(id);
      RC_ASSERT(ready[id].state() == EventState::TRIGGERED);
      count += is_destruction ? 0 : 1;
    }
    return count;
  }

  Memory memory;
  bool is_exact;
  const char* base = nullptr;
  Model model;
  std::vector<RegionInstance> instances;
  std::vector<Event> ready;
  std::vector<UserEvent> gates;
  std::vector<int> kept;
  std::vector<int> doomed;
};

}  // namespace

TEST_CASE("the allocator keeps its promises, and lets no instance wait or fail that a model finds room for") {
  const bool keeps_few_waiting = GENERATE(true, false);
  int promises_kept = 0;
  const bool held = rc::check([&] {
    const CapturedStderr errors;
    Runtime runtime({.cpus = 1});  // One for each, as a runtime has only so many memories.
    Trial trial(runtime, keeps_few_waiting);
    for (int i = 0; i < 150; ++i) trial.step();
    promises_kept += trial.keep_promises();
  });
  CHECK(held);
  CHECK(promises_kept > 20);
}
