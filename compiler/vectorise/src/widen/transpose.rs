//! Converts between vectors that hold whole elements in turn and vectors that each hold one word of them.

use super::Widener;
use gantry_ir::{BinOp, Op, Scalar, Type, Value};

/// The most lanes of a `Permute`, which an odd number of words takes.
pub const MOST_PERMUTED_LANES: u8 = 16;

fn every(step: usize, vectors: &[Value]) -> Vec<Value> {
    vectors.iter().step_by(step).copied().collect()
}

impl Widener<'_> {
    /// An element that fills several vectors is transposed a square at a time, in fewer steps and registers.
    fn squares_in(&self, words: usize) -> Option<usize> {
        let lanes = usize::from(self.lanes);
        (words > lanes && words.is_multiple_of(lanes)).then_some(words / lanes)
    }

    /// From contiguous parts to a vector for each word of the element.
    pub(super) fn unzip(&mut self, parts: &[Value]) -> Vec<Value> {
        if parts.len() % 2 == 1 {
            return self.in_words(parts, Self::unzip_odd);
        }
        if let Some(count) = self.squares_in(parts.len()) {
            let square = |first: usize| self.unzip(&every(count, &parts[first..]));
            return (0..count).flat_map(square).collect();
        }
        self.in_words(parts, |this, parts| {
            let ty = this.out.ty(parts[0]);
            let [even, odd] = [false, true].map(|odd| {
                let pairs =
                    parts.chunks(2).map(|pair| this.out.push(Op::Unzip { odd, a: pair[0], b: pair[1] }, ty));
                let halved: Vec<Value> = pairs.collect();
                this.unzip(&halved)
            });
            even.into_iter().zip(odd).flat_map(<[Value; 2]>::from).collect()
        })
    }

    /// The inverse of `unzip`.
    pub(super) fn zip(&mut self, words: &[Value]) -> Vec<Value> {
        if words.len() % 2 == 1 {
            return self.in_words(words, Self::zip_odd);
        }
        if self.squares_in(words.len()).is_some() {
            let lanes = usize::from(self.lanes);
            let squares: Vec<Vec<Value>> = words.chunks(lanes).map(|square| self.zip(square)).collect();
            return (0..lanes).flat_map(|lane| squares.iter().map(move |square| square[lane])).collect();
        }
        self.in_words(words, |this, words| {
            let ty = this.out.ty(words[0]);
            let [even, odd] = [0, 1].map(|first| this.zip(&every(2, &words[first..])));
            let pairs = even.into_iter().zip(odd);
            pairs
                .flat_map(|(a, b)| [false, true].map(|high| this.out.push(Op::Zip { high, a, b }, ty)))
                .collect()
        })
    }

    /// Shuffles move nothing narrower than 32 bits.
    fn in_words(&mut self, vectors: &[Value], shuffle: fn(&mut Self, &[Value]) -> Vec<Value>) -> Vec<Value> {
        let scalar = self.out.ty(vectors[0]).scalar;
        if vectors.len() == 1 {
            return vectors.to_vec();
        }
        if scalar.bytes() >= 4 {
            return shuffle(self, vectors);
        }
        let wide: Vec<Value> =
            vectors.iter().map(|&vector| self.out.resize(vector, Scalar::I32, false)).collect();
        shuffle(self, &wide).into_iter().map(|vector| self.out.resize(vector, scalar, false)).collect()
    }

    /// A constant mask.
    pub(super) fn lanes_where(&mut self, is_on: impl Fn(usize) -> bool) -> Value {
        let bits = (0..usize::from(self.lanes)).filter(|&lane| is_on(lane)).map(|lane| 1 << lane).sum();
        let bits = self.out.constant(Type::I64, bits);
        self.out.push(Op::MaskFromBits(bits), self.vector_type(Scalar::Bool))
    }

    /// Takes each lane from the vector that `source` names for it.
    pub(super) fn blend(&mut self, vectors: &[Value], source: impl Fn(usize) -> usize) -> Value {
        (1..vectors.len()).fold(vectors[0], |blend, index| {
            let mask = self.lanes_where(|lane| source(lane) == index);
            self.out.select(mask, vectors[index], blend)
        })
    }

    fn permute_linearly(&mut self, vector: Value, stride: usize, first: usize) -> Value {
        let steps = self.steps(stride as i64);
        let sources = self.out.binary_imm(BinOp::Add, steps, first as i64);
        self.out.push(Op::Permute(vector, sources), self.out.ty(vector))
    }

    /// The count shares no factor with the lanes, so the copies of one word all lie in different lanes.
    fn unzip_odd(&mut self, parts: &[Value]) -> Vec<Value> {
        let (count, lanes) = (parts.len(), usize::from(self.lanes));
        let collect = |word: usize| {
            let holder =
                |lane: usize| (0..count).position(|part| (part * lanes + lane) % count == word).unwrap_or(0);
            let mixed = self.blend(parts, holder);
            self.permute_linearly(mixed, count, word)
        };
        (0..count).map(collect).collect()
    }

    fn zip_odd(&mut self, words: &[Value]) -> Vec<Value> {
        let (count, lanes) = (words.len(), usize::from(self.lanes));
        let inverse = (1..lanes).find(|factor| factor * count % lanes == 1).unwrap_or(1);
        let place = |(word, &vector): (usize, &Value)| {
            self.permute_linearly(vector, inverse, (lanes - word % lanes) * inverse)
        };
        let mixed: Vec<Value> = words.iter().enumerate().map(place).collect();
        (0..count).map(|part| self.blend(&mixed, |lane| (part * lanes + lane) % count)).collect()
    }
}
