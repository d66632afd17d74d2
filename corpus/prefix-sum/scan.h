#pragma once

constexpr int scan_size = 32;

// Replaces each value with the sum up to and including it.
void scan(int (&values)[scan_size]);
