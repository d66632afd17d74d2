#include <cstring>

extern const char *sphere_ptx;

int main() {
  const char *expected[] = {".target sm_80", ".entry shade_sphere", "sqrt.approx"};
  for (const char *text : expected) {
    if (!std::strstr(sphere_ptx, text)) return 1;
  }
}
