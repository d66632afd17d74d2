constexpr int side = 16;

__global__ void transpose(int *matrix) {
  __shared__ int tile[side][side + 1];
  tile[threadIdx.y][threadIdx.x] = matrix[threadIdx.y * side + threadIdx.x];
  __syncthreads();
  matrix[threadIdx.y * side + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

int main() {
  int *matrix;
  if (cudaMallocManaged(&matrix, side * side * sizeof *matrix)) return 1;
  for (int i = 0; i < side * side; ++i) matrix[i] = i;
  transpose<<<1, dim3(side, side)>>>(matrix);
  cudaDeviceSynchronize();
  return matrix[1] != side || matrix[side] != 1;
}
