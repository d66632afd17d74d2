int scale(float divisor);

int main() { return scale(3.0f); }
