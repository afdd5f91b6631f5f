//! Forces between all pairs of particles, with `while` loops and signed counters.

#[derive(Clone, Copy)]
struct Particle {
    position: [f64; 3],
    force: [f64; 3],
}

fn strength(r2: f64) -> f64 {
    let inverse = 1.0 / (r2 + 0.8);
    let sixth = inverse * inverse * inverse;
    24.0 * sixth * (2.0 * sixth - 1.0) * inverse
}

fn update_forces(particles: &mut [Particle]) {
    let n = particles.len() as i64;
    let mut i: i64 = 0;
    while i < n {
        let here = particles[i as usize].position;
        let (mut fx, mut fy, mut fz) = (0.0, 0.0, 0.0);
        let mut j: i64 = 0;
        while j < n {
            if j != i {
                let there = particles[j as usize].position;
                let (dx, dy, dz) = (here[0] - there[0], here[1] - there[1], here[2] - there[2]);
                let f = strength(dx * dx + dy * dy + dz * dz);
                fx += f * dx;
                fy += f * dy;
                fz += f * dz;
            }
            j += 1;
        }
        particles[i as usize].force = [fx, fy, fz];
        i += 1;
    }
}

fn main() {
    let placed = |i: usize| Particle {
        position: [i % 10, i / 10 % 10, i / 100].map(|cell| cell as f64 * 1.1),
        force: [0.0; 3],
    };
    let mut particles: Vec<Particle> = (0..1000).map(placed).collect();
    for _ in 0..200 {
        update_forces(&mut particles);
        for particle in &mut particles {
            for axis in 0..3 {
                particle.position[axis] += 0.001 * particle.force[axis];
            }
        }
    }
    println!("{:?} {:?}", particles[0].position, particles[555].force);
}
