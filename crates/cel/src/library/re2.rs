//! Rewrites a pattern from RE2's syntax, which CEL uses, to that of the `regex` crates.
//!
//! They look alike, but in RE2 `\d`, `\s`, `\w` and `\b` are ASCII, a stray `{` is a literal, `\Q…\E` quotes, and
//! classes have no nesting and no set operators.

const MAX_REPEAT: u32 = 1000;
/// Looking up a Unicode class, and folding the case of a class that may span all of Unicode.
const TABLE_STEPS: usize = 500;
const FOLDING_STEPS: usize = 50_000;

pub struct Translated {
    pub pattern: String,
    /// What its classes will cost to parse, which its length doesn't show.
    pub class_steps: usize,
}

type Parsed<T = ()> = Result<T, &'static str>;

pub fn translate(pattern: &str) -> Parsed<Translated> {
    let mut reader = Reader { rest: pattern, out: String::new(), class_steps: 0, ignores_case: false };
    let mut after_repeat = false;
    while let Some(c) = reader.next() {
        let repeat = reader.repetition(c)?;
        if repeat && after_repeat {
            return Err("a repetition can't be repeated");
        }
        after_repeat = repeat;
        match c {
            _ if repeat => {}
            '\\' => reader.escape()?,
            '[' => reader.class()?,
            '(' => reader.group()?,
            ')' | '|' | '.' | '^' | '$' => reader.out.push(c),
            _ => reader.literal(c),
        }
    }
    Ok(Translated { pattern: reader.out, class_steps: reader.class_steps })
}

struct Reader<'a> {
    rest: &'a str,
    out: String,
    class_steps: usize,
    ignores_case: bool,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let c = chars.next();
        self.rest = chars.as_str();
        c
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, most: usize, wanted: fn(&u8) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.bytes().take(most).take_while(wanted).count());
        self.rest = rest;
        taken
    }

    fn until(&mut self, end: &str) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(taken)
    }

    fn literal(&mut self, c: char) {
        if regex_syntax::is_meta_character(c) {
            self.out.push('\\');
        }
        self.out.push(c);
    }

    /// Copies the repetition that starts with `c`, if one does.
    fn repetition(&mut self, c: char) -> Parsed<bool> {
        match c {
            '*' | '+' | '?' => self.out.push(c),
            '{' => {
                let start = self.rest;
                let counts = self.take_while(usize::MAX, |byte| byte.is_ascii_digit() || *byte == b',');
                let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
                let is_count = |text: &str| text == "0" || !text.starts_with('0') && !text.contains(',');
                if least.is_empty() || !is_count(least) || !is_count(most) || !self.eat("}") {
                    self.rest = start;
                    return Ok(false);
                }
                if [least, most].iter().any(|count| !count.is_empty() && !matches!(count.parse(), Ok(..=MAX_REPEAT))) {
                    return Err("a count is over 1000");
                }
                self.out.extend(["{", counts, "}"]);
            }
            _ => return Ok(false),
        }
        if self.eat("?") {
            self.out.push('?');
        }
        Ok(true)
    }

    /// No function returns groups, so none captures.
    fn group(&mut self) -> Parsed {
        if self.rest.starts_with("?<=") || self.rest.starts_with("?<!") {
            return Err("there is no look-behind");
        }
        if self.eat("?P<") || self.eat("?<") {
            let name = self.take_while(usize::MAX, |byte| byte.is_ascii_alphanumeric() || *byte == b'_');
            if name.is_empty() || !self.eat(">") {
                return Err("a group has a bad name");
            }
        } else if self.eat("?") {
            let flags = self.take_while(usize::MAX, |byte| b"imsU-".contains(byte));
            self.ignores_case |= flags.contains('i');
            match self.next() {
                Some(')') if flags.is_empty() => {}
                Some(')') => self.out.extend(["(?", flags, ")"]),
                Some(':') => self.out.extend(["(?", flags, ":"]),
                _ => return Err("the flags are i, m, s and U, and there is no look-ahead"),
            }
            return Ok(());
        }
        self.out.push_str("(?:");
        Ok(())
    }

    fn escape(&mut self) -> Parsed {
        if self.eat("Q") {
            let quoted = self.until(r"\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
            quoted.chars().for_each(|c| self.literal(c));
            return Ok(());
        }
        for (letter, assertion) in [("A", r"\A"), ("z", r"\z"), ("b", r"(?-u:\b)"), ("B", r"(?-u:\B)")] {
            if self.eat(letter) {
                self.out.push_str(assertion);
                return Ok(());
            }
        }
        if self.rest.starts_with(['p', 'P']) && self.ignores_case {
            self.class_steps += FOLDING_STEPS;
        }
        if !self.named_class()? {
            let c = self.escaped_char()?;
            self.literal(c);
        }
        Ok(())
    }

    /// Copies a class such as `\d` or `\p{Greek}`, if one follows the backslash.
    fn named_class(&mut self) -> Parsed<bool> {
        let Some(letter) = self.rest.chars().next().filter(|c| "dDsSwWpP".contains(*c)) else { return Ok(false) };
        self.next();
        let mut negated = letter.is_ascii_uppercase();
        let members = match letter.to_ascii_lowercase() {
            'd' => "0-9".to_owned(),
            's' => r"\t\n\f\r ".to_owned(),
            'w' => "0-9A-Za-z_".to_owned(),
            _ => {
                let name = if self.eat("{") { self.until("}") } else { Some(self.take_while(1, u8::is_ascii)) };
                let name = name.ok_or("a Unicode class is never closed")?;
                negated ^= name.starts_with('^');
                self.class_steps += TABLE_STEPS;
                format!(r"\p{{{}}}", name.strip_prefix('^').unwrap_or(name))
            }
        };
        self.out.extend([if negated { "[^" } else { "[" }, &members, "]"]);
        Ok(true)
    }

    fn escaped_char(&mut self) -> Parsed<char> {
        let code = |digits: &str, radix| u32::from_str_radix(digits, radix).ok().and_then(char::from_u32);
        let octal = self.take_while(3, |byte| (b'0'..=b'7').contains(byte));
        match octal.len() {
            1 if octal != "0" => return Err("there are no back-references"),
            1.. => code(octal, 8),
            0 => match self.next().ok_or("it ends in a backslash")? {
                'x' if self.eat("{") => self.until("}").and_then(|digits| code(digits, 16)),
                'x' => Some(self.take_while(2, u8::is_ascii_hexdigit))
                    .filter(|hex| hex.len() == 2)
                    .and_then(|hex| code(hex, 16)),
                'a' => Some('\x07'),
                'f' => Some('\x0c'),
                'n' => Some('\n'),
                'r' => Some('\r'),
                't' => Some('\t'),
                'v' => Some('\x0b'),
                c => (c.is_ascii() && !c.is_ascii_alphanumeric()).then_some(c),
            },
        }
        .ok_or("an escape is unknown")
    }

    fn class(&mut self) -> Parsed {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        let start = self.out.len();
        // A `]` that comes first is a member.
        while self.out.len() == start || !self.eat("]") {
            self.class_member()?;
        }
        let members = &self.out[start..];
        if self.ignores_case && (!members.is_ascii() || [r"\p", "[^", "[:^"].iter().any(|wide| members.contains(wide)))
        {
            self.class_steps += FOLDING_STEPS * members.matches(r"\p").count().max(1);
        }
        self.out.push(']');
        Ok(())
    }

    fn class_member(&mut self) -> Parsed {
        let start = self.rest;
        if self.eat("[:") {
            let name = self.take_while(usize::MAX, |byte| byte.is_ascii_alphabetic() || *byte == b'^');
            if self.eat(":]") {
                let known = regex_syntax::ast::ClassAsciiKind::from_name(name.strip_prefix('^').unwrap_or(name));
                self.out.extend(["[:", name, ":]"]);
                return known.map(drop).ok_or("a named class is unknown");
            }
        } else if self.eat("\\") && self.named_class()? {
            return Ok(());
        }
        self.rest = start;
        self.class_char()?;
        if !self.rest.starts_with("-]") && self.eat("-") {
            self.out.push('-');
            self.class_char()?;
        }
        Ok(())
    }

    fn class_char(&mut self) -> Parsed {
        let c = if self.eat("\\") { self.escaped_char()? } else { self.next().ok_or("a class is never closed")? };
        self.literal(c);
        Ok(())
    }
}
