#include "scan.h"

void scan(int (&values)[scan_size]) {
  for (int i = 1; i < scan_size; ++i) values[i] += values[i - 1];
}
