file(READ "${INPUT}" ptx)
file(WRITE "${OUTPUT}" "const char *sphere_ptx = R\"ptx(${ptx})ptx\";\n")
