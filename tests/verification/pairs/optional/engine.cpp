__attribute__((visibility("default"))) void launch() {}
