//! Takes its turns in `matmul.py`: each line of input names a way to multiply, a size and a number of repeats.

use std::hint::black_box;
use std::time::Instant;

pub fn serve(mut turn: impl FnMut(&str, usize, usize)) {
    for line in std::io::stdin().lines().map_while(Result::ok) {
        let words: Vec<&str> = line.split(' ').collect();
        let number = |place: usize| words[place].parse().unwrap();
        turn(words[0], number(1), number(2));
    }
}

pub fn operand(n: usize) -> Vec<f64> {
    (0..n * n).map(|place| (place % 41) as f64).collect()
}

/// Prints the least seconds that the work took, and the sum of its result, which is of whole numbers and so is exact.
pub fn report<R>(repeats: usize, work: impl Fn() -> R, flattened: impl Fn(R) -> Vec<f64>) {
    let (mut least, mut result) = (f32::INFINITY, None);
    for _ in 0..repeats {
        drop(result.take());
        let start = Instant::now();
        result = Some(black_box(work()));
        least = least.min(start.elapsed().as_secs_f32());
    }
    let values = flattened(result.unwrap());
    let sum: u64 = values.iter().map(|&value| value as u64).sum();
    println!("{least} {sum}");
}
