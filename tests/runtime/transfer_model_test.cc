// Transfers give what plain loops give.
#include "support/transfer_model.h"

#include "support/harness.h"

TEST_CASE("random transfers agree with plain loops, and touch nothing else") {
  Runtime runtime({.cpus = 1});
  CHECK(random_transfers_agree(runtime));
}

TEST_CASE("a long fill and a long copy reach every value, and no further") {
  using Odd = std::array<char, 3>;
  constexpr Coordinate length = 100'003;
  Runtime runtime({.cpus = 1});
  const RegionInstance line =
      runtime.memory().create_instance("line", {{-1, length}, {Field::of<Odd>(0), Field::of<Odd>(1)}});
  Transfer({-1, length}).fill({line, 0}, Odd{}).fill({line, 1}, Odd{}).launch("clear").wait();
  const Rect inner = Rect::of_size(length);
  Transfer(inner)
      .copy({line, 0}, {line, 1})
      .launch("copy", {.after = Transfer(inner).fill({line, 0}, Odd{1, 2, 3}).launch("fill")})
      .wait();
  for (const FieldID field : {0, 1}) {
    const AffineAccessor<Odd> values(line, field);
    CHECK(std::count(&values[0], &values[length], Odd{1, 2, 3}) == length);
    CHECK((values[-1] == Odd{} && values[length] == Odd{}));
  }
}
