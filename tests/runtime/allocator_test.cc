// Random creations and destructions, against a model that marks cells in an array.
#include <rapidcheck.h>

#include <algorithm>

#include "support/harness.h"

namespace {

constexpr int cell_count = 24;
constexpr int cell_bytes = 32;
constexpr int vacant = -1;

/// The rules of docs/instances.md, with none of the runtime's shortcuts.
class Model {
 public:
  struct Item {
    int size = 0;
    int offset = 0;
    EventState state = EventState::PENDING;
    bool is_due = false;  // Its destruction's precondition has triggered.
  };

  // A new instance can change which hole comes first for the oldest promise.
  void create(int size) {
    for (admit(size); place_oldest();) {
    }
  }

  void admit(int size) {
    const int id = static_cast<int>(items.size());
    items.push_back({size});
    if (try_to_place(id, first_fit(cells_, size))) return;
    Cells future = cells_;
    replay(future, items);
    const std::optional<int> planned = first_fit(future, size);
    if (!planned) {
      items[id].state = EventState::POISONED;
    } else if (!is_vacant(cells_, *planned, size) || !try_to_place(id, planned)) {
      items[id].offset = *planned;
      plan_.emplace_back(id, false);
    }
  }

  void request_destruction(int id) {
    if (items[id].state != EventState::POISONED) plan_.emplace_back(id, true);
  }

  void fire_destruction(int id, bool poisoned) {
    items[id].is_due = !poisoned;
    if (poisoned) {
      std::erase(plan_, Step(id, true));
      Cells future = cells_;
      for (const int broken : replay(future, items)) {
        items[broken].state = EventState::POISONED;
        std::erase_if(plan_, [broken](Step step) { return step.first == broken; });
      }
    }
    for (vacate_if_due(id); place_oldest();) {
    }
  }

  std::size_t used() const { return cell_bytes * (cell_count - std::ranges::count(cells_, vacant)); }

  std::vector<Item> items;

 private:
  using Cells = std::vector<int>;
  using Step = std::pair<int, bool>;  // An item, and whether this is its destruction.

  static bool is_vacant(const Cells& cells, int offset, int size) {
    return std::count(cells.begin() + offset, cells.begin() + offset + size, vacant) == size;
  }
  static std::optional<int> first_fit(const Cells& cells, int size) {
    const auto found = std::search_n(cells.begin(), cells.end(), size, vacant);
    return found == cells.end() ? std::nullopt : std::optional<int>(found - cells.begin());
  }

  std::vector<int> replay(Cells& cells, std::vector<Item>& planned) const {
    std::vector<int> broken;
    for (const auto& [id, is_destruction] : plan_) {
      Item& item = planned[id];
      if (is_destruction) {
        std::ranges::replace(cells, id, vacant);
      } else if (item.state == EventState::PENDING) {
        const auto offset =
            is_vacant(cells, item.offset, item.size) ? item.offset : first_fit(cells, item.size);
        offset ? static_cast<void>(std::fill_n(cells.begin() + (item.offset = *offset), item.size, id))
               : broken.push_back(id);
      }
    }
    return broken;
  }

  bool try_to_place(int id, std::optional<int> offset) {
    if (!offset) return false;
    std::vector<Item> trial = items;
    trial[id].offset = *offset;
    trial[id].state = EventState::TRIGGERED;
    Cells present = cells_;
    std::fill_n(present.begin() + *offset, trial[id].size, id);
    if (Cells future = present; !replay(future, trial).empty()) return false;
    items = trial;
    cells_ = present;
    std::erase(plan_, Step(id, false));
    vacate_if_due(id);
    return true;
  }

  bool place_oldest() {
    const auto oldest = std::ranges::find(plan_, false, &Step::second);
    if (oldest == plan_.end()) return false;
    const Item item = items[oldest->first];
    return try_to_place(oldest->first, is_vacant(cells_, item.offset, item.size)
                                           ? item.offset
                                           : first_fit(cells_, item.size));
  }

  void vacate_if_due(int id) {
    if (!items[id].is_due || items[id].state != EventState::TRIGGERED) return;
    std::ranges::replace(cells_, id, vacant);
    std::erase(plan_, Step(id, true));
  }

  Cells cells_ = Cells(cell_count, vacant);
  std::vector<Step> plan_;
};

int below(std::size_t bound) { return *rc::gen::resize(100, rc::gen::inRange(0, static_cast<int>(bound))); }

int take_any(std::vector<int>& ids) {
  std::swap(ids[below(ids.size())], ids.back());
  const int id = ids.back();
  ids.pop_back();
  return id;
}

struct Trial {
  explicit Trial(Runtime& runtime) : memory(runtime.create_memory(std::size_t{cell_count} * cell_bytes)) {
    const RegionInstance probe = create(1);
    base = &AffineAccessor<char>(probe, 0)[0];
    probe.destroy();
  }

  RegionInstance create(Coordinate cells) const {
    return memory.create_instance("item", {Rect::of_size(cells * cell_bytes), {{0, 1}}});
  }

  void step() {
    const int choice = below(10);
    if (choice < 3 && !doomed.empty()) {
      const int id = take_any(doomed);
      const bool poisoned = below(6) == 0;
      model.fire_destruction(id, poisoned);
      poisoned ? static_cast<void>(gates[id].cancel()) : gates[id].trigger();
      if (poisoned) kept.push_back(id);
    } else if (choice < 7 && !kept.empty()) {
      const int id = doomed.emplace_back(take_any(kept));
      model.request_destruction(id);
      instances[id].destroy(gates[id] = UserEvent::create());
    } else {
      const int cells = 1 + below(9);
      kept.push_back(static_cast<int>(instances.size()));
      model.create(cells);
      ready.push_back(instances.emplace_back(create(cells)).ready());
      gates.emplace_back();
    }
  }

  void compare() const {
    RC_ASSERT(memory.used() == model.used());
    for (std::size_t id = 0; id < instances.size(); ++id) {
      const Model::Item& item = model.items[id];
      RC_ASSERT(ready[id].state() == item.state);
      if (item.state != EventState::TRIGGERED || item.is_due) continue;
      RC_ASSERT((&AffineAccessor<char>(instances[id], 0)[0] - base) / cell_bytes == item.offset);
    }
  }

  Memory memory;
  const char* base = nullptr;
  Model model;
  std::vector<RegionInstance> instances;
  std::vector<Event> ready;
  std::vector<UserEvent> gates;
  std::vector<int> kept;
  std::vector<int> doomed;
};

}  // namespace

TEST_CASE("the allocator places, promises and fails as a model does, and keeps its promises") {
  int promises_kept = 0;
  const bool held = rc::check([&] {
    const CapturedStderr errors;
    Runtime runtime({.cpus = 1});  // One for each, as a runtime has only so many memories.
    Trial trial(runtime);
    for (int i = 0; i < 150; ++i) {
      trial.step();
      trial.compare();
    }
    std::vector<Event> promised = trial.ready;
    std::erase_if(promised, [](Event event) { return event.state() != EventState::PENDING; });
    while (!trial.doomed.empty()) trial.gates[take_any(trial.doomed)].trigger();
    RC_ASSERT(Event::merge(promised).state() == EventState::TRIGGERED);
    promises_kept += static_cast<int>(promised.size());
  });
  CHECK(held);
  CHECK(promises_kept > 20);
}
