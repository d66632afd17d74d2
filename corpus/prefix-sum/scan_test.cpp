#include "scan.h"

int main() {
  int values[scan_size];
  for (int i = 0; i < scan_size; ++i) values[i] = i;
  scan(values);
  for (int i = 0; i < scan_size; ++i) {
    if (values[i] != i * (i + 1) / 2) return 1;
  }
}
