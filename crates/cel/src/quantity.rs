//! The text of a Kubernetes quantity, read and written as Kubernetes does.

use std::borrow::Cow;

/// Each is 1,000 times the one before.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// Each is 1,024 times the one before.
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const NANOS_PER_UNIT: i128 = 1_000_000_000;

/// The exact value in billionths. Anything finer rounds away from zero, as in Kubernetes.
pub fn nanos(text: &str) -> Option<i128> {
    Some(Parts::parse(text)?.amount())
}

/// What Go's `Quantity.AsApproximateFloat64` gives, to the bit, so that scores round as OCM's do. As there, an
/// exponent over 308 gives infinity, or NaN if the number before it is 0.
pub fn approx_f64(text: &str) -> Option<f64> {
    Parts::parse(text)?.approx_f64()
}

/// A whole number with the largest suffix that loses nothing: decimal, unless binary is shorter.
pub fn shortest(nanos: i128) -> String {
    if nanos == 0 {
        return "0".into();
    }
    let decimal = with_largest_suffix(nanos, 1000, &DECIMAL_SUFFIXES);
    let binary = (nanos % NANOS_PER_UNIT == 0)
        .then(|| with_largest_suffix(nanos / NANOS_PER_UNIT, 1024, &BINARY_SUFFIXES))
        .filter(|binary| binary.len() < decimal.len());
    binary.unwrap_or(decimal)
}

/// What Go's `Quantity.String` gives: `1` for `1000m`, and `1536Mi` for `1.5Gi`.
pub fn canonical(text: &str) -> Option<Cow<'_, str>> {
    let parts = Parts::parse(text)?;
    Some(if parts.is_kept_as_written() { text.into() } else { parts.canonical().into() })
}

fn with_largest_suffix(mut number: i128, step: i128, mut suffixes: &[&str]) -> String {
    while let [_, larger @ ..] = suffixes
        && !larger.is_empty()
        && number % step == 0
    {
        (number, suffixes) = (number / step, larger);
    }
    format!("{number}{}", suffixes.first().unwrap_or(&""))
}

/// ±`whole`.`fraction` × 10^`tens` × 2^`twos`, where at least one of the exponents is 0.
struct Parts<'a> {
    negative: bool,
    /// Without leading zeros, but never empty.
    whole: &'a str,
    fraction: &'a str,
    tens: i64,
    twos: u32,
    /// Whether it is written like `1e3`.
    scientific: bool,
}

impl<'a> Parts<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let split_digits = |text: &'a str| text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let (negative, rest) = split_sign(text);
        let (whole, rest) = split_digits(rest);
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let position = |suffixes: &[&str]| (0u32..).zip(suffixes).find(|(_, known)| **known == suffix).map(|(n, _)| n);
        let (tens, twos) = match (position(&DECIMAL_SUFFIXES), position(&BINARY_SUFFIXES)) {
            (Some(n), _) => (i64::from(n) * 3 - 9, 0),
            (_, Some(n)) => (0, n * 10),
            _ => {
                let (negative, exponent) = split_sign(suffix.strip_prefix(['e', 'E'])?);
                let (digits, "") = split_digits(exponent) else { return None };
                let size = i64::from(Some(digits).filter(|digits| !digits.is_empty())?.parse().unwrap_or(u32::MAX));
                (if negative { -size } else { size }, 0)
            }
        };
        let whole = Some(whole.trim_start_matches('0')).filter(|whole| !whole.is_empty()).unwrap_or("0");
        let scientific = !DECIMAL_SUFFIXES.contains(&suffix) && twos == 0;
        Some(Self { negative, whole, fraction, tens, twos, scientific })
    }

    /// The power of ten that goes with the digits once the point is dropped.
    fn scale(&self) -> i64 {
        self.tens.saturating_sub_unsigned(self.fraction.len() as u64)
    }

    /// The size in billionths, rounded up: decimal digits, and how many zeros follow them.
    fn nanos(&self) -> (String, u32) {
        let mut reversed = Vec::new();
        let mut carry = 0u128;
        let mut digits = self.whole.bytes().chain(self.fraction.bytes()).rev().peekable();
        let shift = self.scale().saturating_add(9);
        let mut to_drop = shift.min(0).unsigned_abs();
        let mut inexact = false;
        while digits.peek().is_some() || carry > 0 || inexact {
            carry += digits.next().map_or(0, |digit| u128::from(digit - b'0') << self.twos);
            if to_drop > 0 && (carry > 0 || digits.peek().is_some()) {
                to_drop -= 1;
                inexact |= !carry.is_multiple_of(10);
            } else {
                carry += u128::from(std::mem::take(&mut inexact));
                reversed.push(char::from(b'0' + (carry % 10) as u8));
            }
            carry /= 10;
        }
        let digits = reversed.into_iter().rev().skip_while(|&digit| digit == '0').collect();
        (digits, u32::try_from(shift.max(0)).unwrap_or(u32::MAX))
    }

    fn amount(&self) -> i128 {
        let (digits, zeros) = self.nanos();
        if digits.is_empty() {
            return 0;
        }
        let size = digits.parse().unwrap_or(i128::MAX).saturating_mul(10i128.saturating_pow(zeros));
        if self.negative { -size } else { size }
    }

    /// Go keeps a short quantity as an `int64` and a scale, and any other as billionths. The two round differently.
    fn is_short(&self) -> bool {
        match self.twos {
            0 => self.whole.len() + self.fraction.len() <= 18 && self.scale() >= -9,
            twos => self.fraction.is_empty() && self.whole.len() + (twos as usize) * 3 / 10 <= 14,
        }
    }

    /// Go's quick guess that the text is canonical already, which lets `+1` and `1.500` through.
    fn is_kept_as_written(&self) -> bool {
        let digits = [self.whole, self.fraction].concat();
        self.is_short()
            && match self.twos {
                0 => self.scale() % 3 == 0 && !digits.ends_with("000") && !digits.starts_with('0'),
                _ => digits.parse::<u64>().is_ok_and(|number| number % 8 != 0),
            }
    }

    fn canonical(&self) -> String {
        if self.twos > 0 {
            let most = i128::from(i64::MAX) * NANOS_PER_UNIT;
            return match self.amount().clamp(-most, most) {
                0 => "0".into(),
                nanos if nanos % NANOS_PER_UNIT == 0 && nanos.abs() >= 1024 * NANOS_PER_UNIT => {
                    with_largest_suffix(nanos / NANOS_PER_UNIT, 1024, &BINARY_SUFFIXES)
                }
                nanos => with_largest_suffix(nanos, 1000, &DECIMAL_SUFFIXES),
            };
        }
        let (all_digits, zeros) = self.nanos();
        let digits = all_digits.trim_end_matches('0');
        if digits.is_empty() {
            return "0".into();
        }
        let zeros = zeros as usize + all_digits.len() - digits.len();
        let (thousands, padding) = (zeros / 3, "0".repeat(zeros % 3));
        let suffix = match DECIMAL_SUFFIXES.get(thousands) {
            Some(suffix) if !self.scientific || suffix.is_empty() => (*suffix).to_owned(),
            _ => format!("e{}", thousands as i64 * 3 - 9),
        };
        [if self.negative { "-" } else { "" }, digits, &padding, &suffix].concat()
    }

    fn approx_f64(&self) -> Option<f64> {
        let (digits, zeros) = self.nanos();
        if digits.is_empty() {
            return Some(0.0 * go_pow10(self.scale()));
        }
        let size = if self.is_short() {
            let int: u128 = [self.whole, self.fraction].concat().parse().ok()?;
            (int << self.twos) as f64 * go_pow10(self.scale())
        } else if self.twos > 0 && self.amount().abs() > i128::from(i64::MAX) * NANOS_PER_UNIT {
            i64::MAX as f64
        } else {
            format!("{digits}e{zeros}").parse::<f64>().ok()? * go_pow10(-9)
        };
        Some(if self.negative { -size } else { size })
    }
}

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['+', '-']).unwrap_or(text))
}

/// Go's `math.Pow10`, which combines two rounded powers and so is not always the nearest float.
fn go_pow10(exponent: i64) -> f64 {
    let nearest = |exponent: i64| format!("1e{exponent}").parse().unwrap_or(f64::NAN);
    match exponent {
        ..-323 => 0.0,
        -323..0 => nearest(exponent / 32 * 32) / nearest(-exponent % 32),
        0..=308 => nearest(exponent / 32 * 32) * nearest(exponent % 32),
        309.. => f64::INFINITY,
    }
}
