// The kernels of ../workloads/applications/held_out, written as for a GPU and not tuned for a CPU.
// run.py builds this with index_t as long and as int, and reports the better time.

#define Q 9

index_t upstream(index_t at, int step, int size) {
    if (step == 1 && at == 0) return size - 1;
    if (step == -1 && at == size - 1) return 0;
    return at - step;
}

__kernel void lbm(int width, int height, float omega, __global const uchar *restrict solid,
                  __global const float *restrict from, __global float *restrict to) {
    const int cx[Q] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
    const int cy[Q] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    const int opposite[Q] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
    const float weights[Q] = {4.0f / 9,  1.0f / 9,  1.0f / 9,  1.0f / 9, 1.0f / 9,
                              1.0f / 36, 1.0f / 36, 1.0f / 36, 1.0f / 36};
    index_t x = get_global_id(0);
    index_t y = get_global_id(1);
    if (x >= width || y >= height) return;
    float cell[Q];
    for (index_t q = 0; q < Q; q++) {
        index_t row = q * height + upstream(y, cy[q], height);
        cell[q] = from[row * width + upstream(x, cx[q], width)];
    }
    bool bounces = solid[y * width + x] != 0;
    if (!bounces) {
        float density = 0.0f, ux = 0.0f, uy = 0.0f;
        for (index_t q = 0; q < Q; q++) {
            density += cell[q];
            ux += cell[q] * cx[q];
            uy += cell[q] * cy[q];
        }
        ux /= density;
        uy /= density;
        float base = 1.0f - 1.5f * (ux * ux + uy * uy);
        for (index_t q = 0; q < Q; q++) {
            float along = cx[q] * ux + cy[q] * uy;
            float equilibrium = weights[q] * density * (base + along * (3.0f + 4.5f * along));
            cell[q] += omega * (equilibrium - cell[q]);
        }
    }
    for (index_t q = 0; q < Q; q++)
        to[(q * height + y) * width + x] = bounces ? cell[opposite[q]] : cell[q];
}

#define BIN 4

typedef struct {
    float x, y, z, charge;
} Atom;

__kernel void cutcp(int n, __global const int *restrict starts, __global const Atom *restrict atoms,
                    __global float *restrict potential) {
    index_t x = get_global_id(0);
    index_t y = get_global_id(1);
    index_t z = get_global_id(2);
    if (x >= n || y >= n || z >= n) return;
    const float cutoff2 = BIN * BIN;
    index_t bins = n / BIN;
    float sum = 0.0f;
    for (index_t bz = max(z / BIN - 1, (index_t)0); bz < min(z / BIN + 2, bins); bz++)
        for (index_t by = max(y / BIN - 1, (index_t)0); by < min(y / BIN + 2, bins); by++)
            for (index_t bx = max(x / BIN - 1, (index_t)0); bx < min(x / BIN + 2, bins); bx++) {
                index_t bin = (bz * bins + by) * bins + bx;
                index_t end = starts[bin + 1];
                for (index_t a = starts[bin]; a < end; a++) {
                    Atom atom = atoms[a];
                    float dx = atom.x - x, dy = atom.y - y, dz = atom.z - z;
                    float r2 = dx * dx + dy * dy + dz * dz;
                    if (r2 < cutoff2) {
                        float fade = 1.0f - r2 / cutoff2;
                        sum += atom.charge / sqrt(r2) * fade * fade;
                    }
                }
            }
    potential[(z * n + y) * n + x] = sum;
}

#define STAR_BLOCK 128
#define ANGLES 32

typedef struct {
    float x, y, z;
} Star;

__kernel void tpacf(int observed_count, int random_count, int edge_count,
                    __global const Star *restrict observed, __global const Star *restrict random,
                    __global const float *restrict edges, __global uint *restrict out) {
    __local Star tile[STAR_BLOCK];
    __local uint counts[ANGLES];
    index_t t = get_local_id(0);
    index_t first = get_group_id(1) * STAR_BLOCK;
    index_t len = min(random_count - first, (index_t)STAR_BLOCK);
    if (t < len) tile[t] = random[first + t];
    if (t < ANGLES) counts[t] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    index_t i = get_global_id(0);
    if (i < observed_count) {
        Star star = observed[i];
        for (index_t j = 0; j < len; j++) {
            float angle = star.x * tile[j].x + star.y * tile[j].y + star.z * tile[j].z;
            index_t low = 0, high = edge_count;
            while (low < high) {
                index_t middle = (low + high) / 2;
                if (edges[middle] <= angle) low = middle + 1;
                else high = middle;
            }
            atomic_add(&counts[low], 1);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < ANGLES)
        out[(get_group_id(1) * get_num_groups(0) + get_group_id(0)) * ANGLES + t] = counts[t];
}

#define SIZE 32

__kernel void lud(__global const double *restrict matrices, __global double *restrict out) {
    __local double m[SIZE][SIZE + 1];
    index_t t = get_local_id(0);
    index_t start = get_group_id(0) * SIZE * SIZE;
    for (index_t row = 0; row < SIZE; row++) m[row][t] = matrices[start + row * SIZE + t];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (index_t k = 0; k < SIZE; k++) {
        if (t >= k) {
            double value = m[k][t];
            for (index_t j = 0; j < k; j++) value -= m[k][j] * m[j][t];
            m[k][t] = value;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t > k) {
            double value = m[t][k];
            for (index_t j = 0; j < k; j++) value -= m[t][j] * m[j][k];
            m[t][k] = value / m[k][k];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (index_t row = 0; row < SIZE; row++) out[start + row * SIZE + t] = m[row][t];
}
