# A shared library on the shared runtime. Saved on Windows: CRLF, tabs, and Latin-1 (© 2014).
CMAKE_MINIMUM_REQUIRED ( VERSION 3.5 )
PROJECT ( ImageFilters CXX )

SET ( CUDA_USE_STATIC_CUDA_RUNTIME OFF CACHE BOOL "Plug-ins share one runtime" )
FIND_PACKAGE ( CUDA REQUIRED )

SET ( CUDA_VERBOSE_BUILD OFF )
SET ( CUDA_ATTACH_VS_BUILD_RULE_TO_CUDA_FILE OFF )
SET ( CUDA_NVCC_FLAGS ${CUDA_NVCC_FLAGS};-arch=compute_75 )

CUDA_ADD_LIBRARY ( filters
	filters.h
	invert.cu	# négatif
	SHARED
)

# Calls the runtime itself, with the headers and the library that come with "filters".
ADD_EXECUTABLE ( invert_test invert_test.cpp )
TARGET_LINK_LIBRARIES ( invert_test filters )

ENABLE_TESTING ()
ADD_TEST ( NAME invert COMMAND invert_test )
