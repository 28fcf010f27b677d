// The kernels of ../workloads/applications/held_out as a CUDA programmer writes them. This file is
// compiled after kernels.cu, whose macros it uses.

constexpr int Q = 9;

__device__ int upstream(int at, int step, int size) {
    if (step == 1 && at == 0) return size - 1;
    if (step == -1 && at == size - 1) return 0;
    return at - step;
}

KERNEL lbm(int width, int height, float omega, IN(unsigned char) solid, IN(float) from,
           OUT(float) to) {
    const int cx[Q] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
    const int cy[Q] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    const int opposite[Q] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
    const float weights[Q] = {4.0f / 9,  1.0f / 9,  1.0f / 9,  1.0f / 9, 1.0f / 9,
                              1.0f / 36, 1.0f / 36, 1.0f / 36, 1.0f / 36};
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float cell[Q];
    for (int q = 0; q < Q; q++) {
        int row = q * height + upstream(y, cy[q], height);
        cell[q] = from[row * width + upstream(x, cx[q], width)];
    }
    bool bounces = solid[y * width + x] != 0;
    if (!bounces) {
        float density = 0.0f, ux = 0.0f, uy = 0.0f;
        for (int q = 0; q < Q; q++) {
            density += cell[q];
            ux += cell[q] * cx[q];
            uy += cell[q] * cy[q];
        }
        ux /= density;
        uy /= density;
        float base = 1.0f - 1.5f * (ux * ux + uy * uy);
        for (int q = 0; q < Q; q++) {
            float along = cx[q] * ux + cy[q] * uy;
            float equilibrium = weights[q] * density * (base + along * (3.0f + 4.5f * along));
            cell[q] += omega * (equilibrium - cell[q]);
        }
    }
    for (int q = 0; q < Q; q++)
        to[(q * height + y) * width + x] = bounces ? cell[opposite[q]] : cell[q];
}

constexpr int BIN = 4;

struct Atom {
    float x, y, z, charge;
};

KERNEL cutcp(int n, IN(int) starts, IN(Atom) atoms, OUT(float) potential) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x >= n || y >= n || z >= n) return;
    const float cutoff2 = BIN * BIN;
    int bins = n / BIN;
    float sum = 0.0f;
    for (int bz = max(z / BIN - 1, 0); bz < min(z / BIN + 2, bins); bz++)
        for (int by = max(y / BIN - 1, 0); by < min(y / BIN + 2, bins); by++)
            for (int bx = max(x / BIN - 1, 0); bx < min(x / BIN + 2, bins); bx++) {
                int bin = (bz * bins + by) * bins + bx;
                int end = starts[bin + 1];
                for (int a = starts[bin]; a < end; a++) {
                    Atom atom = atoms[a];
                    float dx = atom.x - x, dy = atom.y - y, dz = atom.z - z;
                    float r2 = dx * dx + dy * dy + dz * dz;
                    if (r2 < cutoff2) {
                        float fade = 1.0f - r2 / cutoff2;
                        sum += atom.charge / sqrtf(r2) * fade * fade;
                    }
                }
            }
    potential[(z * n + y) * n + x] = sum;
}

constexpr int STAR_BLOCK = 128;
constexpr int ANGLES = 32;

struct Star {
    float x, y, z;
};

KERNEL tpacf(int observed_count, int random_count, int edge_count, IN(Star) observed,
             IN(Star) random, IN(float) edges, OUT(unsigned) out) {
    __shared__ Star tile[STAR_BLOCK];
    __shared__ unsigned counts[ANGLES];
    int t = threadIdx.x;
    int first = blockIdx.y * STAR_BLOCK;
    int len = min(random_count - first, STAR_BLOCK);
    if (t < len) tile[t] = random[first + t];
    if (t < ANGLES) counts[t] = 0;
    __syncthreads();

    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < observed_count) {
        Star star = observed[i];
        for (int j = 0; j < len; j++) {
            float angle = star.x * tile[j].x + star.y * tile[j].y + star.z * tile[j].z;
            int low = 0, high = edge_count;
            while (low < high) {
                int middle = (low + high) / 2;
                if (edges[middle] <= angle) low = middle + 1;
                else high = middle;
            }
            atomicAdd(&counts[low], 1);
        }
    }
    __syncthreads();
    if (t < ANGLES) out[(blockIdx.y * gridDim.x + blockIdx.x) * ANGLES + t] = counts[t];
}

constexpr int SIZE = 32;

KERNEL lud(IN(double) matrices, OUT(double) out) {
    __shared__ double m[SIZE][SIZE + 1];
    int t = threadIdx.x;
    int start = blockIdx.x * SIZE * SIZE;
    for (int row = 0; row < SIZE; row++) m[row][t] = matrices[start + row * SIZE + t];
    __syncthreads();

    for (int k = 0; k < SIZE; k++) {
        if (t >= k) {
            double value = m[k][t];
            for (int j = 0; j < k; j++) value -= m[k][j] * m[j][t];
            m[k][t] = value;
        }
        __syncthreads();
        if (t > k) {
            double value = m[t][k];
            for (int j = 0; j < k; j++) value -= m[t][j] * m[j][k];
            m[t][k] = value / m[k][k];
        }
        __syncthreads();
    }
    for (int row = 0; row < SIZE; row++) out[start + row * SIZE + t] = m[row][t];
}
