//! Numbers and words in few bytes. What is read back is exactly what was written.

use std::collections::HashMap;

/// A float that is a whole number divided by one of these is written as that number and its place here.
const SCALES: [f64; 7] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6];
/// In place of a scale: the float's own bits follow.
const UNSCALED: u64 = 7;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a chunk of results is damaged, or is in a later format")]
pub struct Damaged;

#[derive(Debug)]
pub struct Writer<'a> {
    bytes: Vec<u8>,
    words: HashMap<&'a str, u64>,
}

impl<'a> Writer<'a> {
    pub fn beginning_with(tag: u8) -> Self {
        Self { bytes: vec![tag], words: HashMap::new() }
    }

    pub fn finish(self) -> Vec<u8> {
        self.bytes
    }

    /// Seven bits to a byte, the lowest first.
    pub fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }

    pub fn signed(&mut self, number: i64) {
        self.number(zigzag(number));
    }

    pub fn float(&mut self, value: f64) {
        let scaled = SCALES.iter().zip(0_u64..).find_map(|(scale, place)| {
            let whole = (value * scale).round() as i64;
            let is_exact = (whole as f64 / scale).to_bits() == value.to_bits();
            (is_exact && whole.unsigned_abs() < 1 << 50).then(|| (zigzag(whole) << 3) | place)
        });
        self.number(scaled.unwrap_or(UNSCALED));
        if scaled.is_none() {
            self.bytes.extend(value.to_le_bytes());
        }
    }

    /// Words are numbered as they first appear, and only then spelled out.
    pub fn word(&mut self, word: &'a str) {
        let next = self.words.len() as u64;
        let number = *self.words.entry(word).or_insert(next);
        self.number(number);
        if number == next {
            self.number(word.len() as u64);
            self.bytes.extend(word.as_bytes());
        }
    }
}

#[derive(Debug)]
pub struct Reader<'a> {
    rest: &'a [u8],
    words: Vec<&'a str>,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, words: Vec::new() }
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn number(&mut self) -> Result<u64, Damaged> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let [byte] = self.array()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(Damaged)
    }

    pub fn signed(&mut self) -> Result<i64, Damaged> {
        self.number().map(unzigzag)
    }

    pub fn float(&mut self) -> Result<f64, Damaged> {
        let number = self.number()?;
        match SCALES.get((number & UNSCALED) as usize) {
            Some(scale) => Ok(unzigzag(number >> 3) as f64 / scale),
            None => self.array().map(f64::from_le_bytes),
        }
    }

    pub fn word(&mut self) -> Result<&'a str, Damaged> {
        let number = self.size()?;
        if number == self.words.len() {
            let length = self.size()?;
            let (word, rest) = self.rest.split_at_checked(length).ok_or(Damaged)?;
            self.words.push(str::from_utf8(word).map_err(|_| Damaged)?);
            self.rest = rest;
        }
        self.words.get(number).copied().ok_or(Damaged)
    }

    fn size(&mut self) -> Result<usize, Damaged> {
        self.number()?.try_into().map_err(|_| Damaged)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Damaged> {
        let (array, rest) = self.rest.split_first_chunk::<N>().ok_or(Damaged)?;
        self.rest = rest;
        Ok(*array)
    }
}

/// Gives small numbers of either sign few bits.
fn zigzag(number: i64) -> u64 {
    ((number << 1) ^ (number >> 63)).cast_unsigned()
}

fn unzigzag(number: u64) -> i64 {
    (number >> 1).cast_signed() ^ -(number & 1).cast_signed()
}
