// Cap'n Proto 0.9 relies on a reversed comparison that newer compilers rule out. Where that is so, the build
// includes this first.
namespace kj {
class StringPtr;
bool operator==(const char* left, const StringPtr& right);
}  // namespace kj
