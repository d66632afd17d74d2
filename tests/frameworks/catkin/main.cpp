void scale(float *values, int count, float factor);

int main() { scale(nullptr, 1, 2); }
