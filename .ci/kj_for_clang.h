// Only clang-tidy reads this. Cap'n Proto 0.9 relies on a reversed comparison that newer compilers rule out.
namespace kj {
class StringPtr;
bool operator==(const char* left, const StringPtr& right);
}  // namespace kj
