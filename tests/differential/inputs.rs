//! Seeded arguments. Some are roomy, so that functions get to their end, and the rest are awkward in part.

use crate::prelude::State;
use std::collections::BTreeMap;

const ROOMY_LENGTH: usize = 9;
const INTEGERS: [i32; 8] = [
    i32::MAX,
    i32::MIN,
    i32::MAX - 1,
    i32::MIN + 1,
    65536,
    -1,
    -2,
    0,
];
const FLOATS: [f64; 8] = [
    f64::NAN,
    f64::INFINITY,
    f64::NEG_INFINITY,
    -0.0,
    0.0,
    1e308,
    5e-324,
    -1e16,
];
const PLAIN: [char; 6] = ['a', 'b', 'c', 'a', ' ', ','];
const WIDE: [char; 7] = ['a', 'é', 'ß', '語', '🦀', ' ', ','];

#[derive(Clone, Debug)]
pub struct Input {
    /// `n` and `m` bound loops, so they are never far from zero.
    pub n: i32,
    pub m: i32,
    /// `lo..hi` is short, wherever it lies.
    pub lo: i32,
    pub hi: i32,
    pub p: i32,
    pub q: i32,
    pub x: f64,
    pub xs: Vec<f64>,
    pub ks: Vec<i32>,
    pub grid: Vec<Vec<f64>>,
    pub table: Vec<Vec<i32>>,
    pub text: String,
    pub words: Vec<String>,
    pub out: Vec<f64>,
    pub sheet: Vec<Vec<f64>>,
    pub board: Vec<Vec<i32>>,
    pub log: String,
    pub counts: BTreeMap<String, i32>,
    pub tally: BTreeMap<i32, i32>,
    pub groups: BTreeMap<i32, Vec<i32>>,
    pub state: State,
}

struct Dice {
    state: u64,
    awkward_percent: usize,
    /// No floats whose sum in another order could overflow or lose all its digits.
    is_tame: bool,
}

impl Dice {
    /// SplitMix64.
    fn below(&mut self, end: usize) -> usize {
        self.state = self.state.wrapping_add(0x9e3779b97f4a7c15);
        let mixed = (self.state ^ (self.state >> 30)).wrapping_mul(0xbf58476d1ce4e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d049bb133111eb);
        ((mixed ^ (mixed >> 31)) % end as u64) as usize
    }

    fn is_awkward(&mut self) -> bool {
        self.below(100) < self.awkward_percent
    }

    fn between(&mut self, low: i32, high: i32) -> i32 {
        low + self.below((high - low + 1) as usize) as i32
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn bound(&mut self) -> i32 {
        if self.is_awkward() {
            self.between(-3, 7)
        } else {
            self.between(3, 6)
        }
    }

    fn position(&mut self) -> i32 {
        match (self.is_awkward(), self.below(3)) {
            (false, _) => self.between(2, 4),
            (true, 0) => self.pick(&INTEGERS),
            (true, _) => self.between(-3, 9),
        }
    }

    fn integer(&mut self) -> i32 {
        if self.is_awkward() && self.below(2) == 0 {
            self.pick(&INTEGERS)
        } else {
            self.between(0, 6)
        }
    }

    /// Sevenths are inexact, so that a sum in another order has other bits.
    fn float(&mut self) -> f64 {
        if self.is_awkward() && self.below(2) == 0 {
            self.pick(&FLOATS[..if self.is_tame { 5 } else { FLOATS.len() }])
        } else if self.is_tame {
            f64::from(self.between(-40, 40)) / 8.0
        } else {
            f64::from(self.between(-40, 40)) / 7.0
        }
    }

    fn list<T>(&mut self, item: fn(&mut Self) -> T) -> Vec<T> {
        let length = if self.is_awkward() {
            self.below(ROOMY_LENGTH)
        } else {
            ROOMY_LENGTH
        };
        (0..length).map(|_| item(self)).collect()
    }

    fn text(&mut self) -> String {
        let characters = if self.below(3) == 0 {
            self.list(|dice| dice.pick(&WIDE))
        } else {
            self.list(|dice| dice.pick(&PLAIN))
        };
        characters.into_iter().collect()
    }

    fn word(&mut self) -> String {
        self.text().chars().take(self.below(4)).collect()
    }
}

pub fn input(seed: u64, is_tame: bool) -> Input {
    let awkward_percent = [0, 5, 15, 30, 70][seed as usize % 5];
    let mut dice = Dice {
        state: seed,
        is_tame,
        awkward_percent,
    };
    let lo = if dice.below(4) == 0 {
        dice.between(-2, 1)
    } else {
        dice.position()
    };
    Input {
        n: dice.bound(),
        m: dice.bound(),
        lo,
        hi: lo.saturating_add(dice.between(-1, 4)),
        p: dice.position(),
        q: dice.position(),
        x: dice.float(),
        xs: dice.list(Dice::float),
        ks: dice.list(Dice::integer),
        grid: dice.list(|dice| dice.list(Dice::float)),
        table: dice.list(|dice| dice.list(Dice::integer)),
        text: dice.text(),
        words: dice.list(Dice::word),
        out: dice.list(Dice::float),
        sheet: dice.list(|dice| dice.list(Dice::float)),
        board: dice.list(|dice| dice.list(Dice::integer)),
        log: dice.text(),
        counts: dice
            .list(|dice| (dice.word(), dice.integer()))
            .into_iter()
            .collect(),
        tally: dice
            .list(|dice| (dice.integer(), dice.integer()))
            .into_iter()
            .collect(),
        groups: dice
            .list(|dice| (dice.integer(), dice.list(Dice::integer)))
            .into_iter()
            .collect(),
        state: State {
            cells: dice.list(|dice| dice.list(Dice::integer)),
            row: dice.position(),
            name: dice.text(),
        },
    }
}
