// global: 262144
// args: in:f32[2097152] out:f32[2097152] f32=0.01 i32=8
typedef struct { float x, y, z; } Vector;
typedef struct { Vector position, velocity; float mass, age; } Particle;

Vector add_scaled(Vector a, Vector b, float scale) {
    return (Vector){a.x + b.x * scale, a.y + b.y * scale, a.z + b.z * scale};
}

void advance(Particle *particle, float step) {
    Vector at = particle->position;
    float pull = -1.0f / (particle->mass + at.x * at.x + at.y * at.y + at.z * at.z + 0.5f);
    particle->velocity = add_scaled(particle->velocity, at, pull * step);
    particle->position = add_scaled(at, particle->velocity, step);
    particle->age += step;
}

kernel void run(global const Particle *before, global Particle *after, float step, int steps) {
    Particle particle = before[get_global_id(0)];
    for (int i = 0; i < steps; i++) advance(&particle, step);
    after[get_global_id(0)] = particle;
}
