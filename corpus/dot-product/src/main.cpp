REAL dot(const REAL (&a)[32], const REAL (&b)[32]);

int main() {
  REAL values[32];
  for (int i = 0; i < 32; ++i) values[i] = i + 1;
  return dot(values, values) != 32 * 33 * 65 / 6;
}
