// FindCUDA hides its sources from the other targets of the folder, so this one has its own.
#include "wave.cu"
