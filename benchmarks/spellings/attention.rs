//! Single-head attention on flat `f32` matrices, behind a struct's accessors.

struct Matrix {
    rows: usize,
    cols: usize,
    data: Vec<f32>,
}

impl Matrix {
    fn random(rows: usize, cols: usize, mut seed: u32) -> Matrix {
        let mut next = || {
            seed = seed.wrapping_mul(1664525).wrapping_add(1013904223);
            (seed >> 8) as f32 / 16777216.0 - 0.5
        };
        let data = (0..rows * cols).map(|_| next()).collect();
        Matrix { rows, cols, data }
    }

    fn zeros(rows: usize, cols: usize) -> Matrix {
        let data = vec![0.0; rows * cols];
        Matrix { rows, cols, data }
    }

    fn at(&self, r: usize, c: usize) -> f32 {
        self.data[r * self.cols + c]
    }

    fn set(&mut self, r: usize, c: usize, value: f32) {
        self.data[r * self.cols + c] = value;
    }

    fn times_transposed(&self, other: &Matrix) -> Matrix {
        let mut out = Matrix::zeros(self.rows, other.rows);
        for r in 0..self.rows {
            for c in 0..other.rows {
                let mut acc = 0.0f32;
                for d in 0..self.cols {
                    acc += self.at(r, d) * other.at(c, d);
                }
                out.set(r, c, acc / (self.cols as f32).sqrt());
            }
        }
        out
    }

    fn times(&self, other: &Matrix) -> Matrix {
        let mut out = Matrix::zeros(self.rows, other.cols);
        for r in 0..self.rows {
            for d in 0..self.cols {
                for c in 0..other.cols {
                    out.set(r, c, out.at(r, c) + self.at(r, d) * other.at(d, c));
                }
            }
        }
        out
    }
}

fn main() {
    let keys = Matrix::random(500, 250, 2);
    let values = Matrix::random(500, 250, 3);
    let mut queries = Matrix::random(500, 250, 1);
    for _ in 0..8 {
        let mut scores = queries.times_transposed(&keys);
        for row in scores.data.chunks_mut(scores.cols) {
            let total: f32 = row.iter().map(|s| s.abs()).sum();
            row.iter_mut().for_each(|s| *s /= total);
        }
        queries = scores.times(&values);
    }
    println!("{} {}", queries.at(0, 0), queries.data.iter().sum::<f32>());
}
