int preview_steps(float re, float im);
int final_steps(double re, double im);

int main() {
  bool inside_stays = preview_steps(-1, 0) == 64 && final_steps(-1, 0) == 1024;
  bool outside_escapes = preview_steps(1, 1) == 2 && final_steps(1, 1) == 2;
  return !(inside_stays && outside_escapes);
}
