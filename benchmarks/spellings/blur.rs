//! A 7 by 7 integer blur of a flat image of bytes.

const WIDTH: usize = 1000;
const HEIGHT: usize = 700;
const RADIUS: usize = 3;
const WEIGHTS: [u32; 7] = [1, 6, 15, 20, 15, 6, 1];

fn blurred(image: &[u8], width: usize, height: usize, weights: &[u32]) -> Vec<u8> {
    let mut out = image.to_vec();
    let scale = weights.iter().sum::<u32>().pow(2);
    for y in RADIUS..height - RADIUS {
        for x in RADIUS..width - RADIUS {
            let mut acc = 0u32;
            for (dy, wy) in weights.iter().enumerate() {
                for (dx, wx) in weights.iter().enumerate() {
                    let pixel = image[(y + dy - RADIUS) * width + x + dx - RADIUS];
                    acc += wy * wx * u32::from(pixel);
                }
            }
            out[y * width + x] = (acc / scale) as u8;
        }
    }
    out
}

fn main() {
    let mut image: Vec<u8> = (0..WIDTH * HEIGHT)
        .map(|i| (i * i / 7 % 251) as u8)
        .collect();
    for _ in 0..30 {
        image = blurred(&image, WIDTH, HEIGHT, std::hint::black_box(&WEIGHTS));
    }
    let digest = image
        .iter()
        .fold(0u64, |h, &p| h.wrapping_mul(31).wrapping_add(p.into()));
    println!("{digest}");
}
