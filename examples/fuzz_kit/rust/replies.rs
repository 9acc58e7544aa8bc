//! Fuzzes a RESP2 reply parser in Rust. The first half stands for your code.
#![no_main]
mod ae_fuzz;
use ae_fuzz::{Claims, Stream};

const DEEPEST: usize = 32;

enum Value {
    Text(u8, Vec<u8>),
    Integer(i64),
    Null,
    Array(Vec<Value>),
}

enum Stop {
    Incomplete,
    Invalid(&'static str),
}

fn number(line: &[u8]) -> Result<i64, Stop> {
    let parsed = std::str::from_utf8(line).ok().and_then(|text| text.parse().ok());
    parsed.ok_or(Stop::Invalid("bad number"))
}

fn take_value(rest: &mut &[u8], depth: usize) -> Result<Value, Stop> {
    let end = rest.windows(2).position(|two| two == b"\r\n").ok_or(Stop::Incomplete)?;
    let (&kind, line) = rest[..end].split_first().ok_or(Stop::Invalid("empty line"))?;
    *rest = &rest[end + 2..];
    let size = || usize::try_from(number(line)?).or(Err(Stop::Invalid("bad size")));
    Ok(match kind {
        b'+' | b'-' => Value::Text(kind, line.to_vec()),
        b':' => Value::Integer(number(line)?),
        b'$' | b'*' if line == b"-1" => Value::Null,
        b'$' => {
            let size = size()?;
            let text = rest.get(..size + 2).ok_or(Stop::Incomplete)?[..size].to_vec();
            *rest = &rest[size + 2..];
            Value::Text(kind, text)
        }
        b'*' if depth == DEEPEST => return Err(Stop::Invalid("too deep")),
        b'*' => {
            let elements = (0..size()?).map(|_| take_value(rest, depth + 1));
            Value::Array(elements.collect::<Result<_, _>>()?)
        }
        _ => return Err(Stop::Invalid("bad type")),
    })
}

fn report(stream: &mut Stream, value: &Value) {
    match value {
        Value::Text(kind, text) => stream.string(*kind, text),
        Value::Integer(number) => stream.integer(*number),
        Value::Null => stream.null(),
        Value::Array(elements) => {
            stream.aggregate(b'*', elements.len());
            elements.iter().for_each(|element| report(stream, element));
        }
    }
}

extern "C" fn parse(stream: &mut Stream) {
    let mut buffer = Vec::new();
    while let Some(piece) = stream.next() {
        buffer.extend_from_slice(piece);
        let mut rest = &buffer[..];
        let mut unread = rest.len();
        let stop = loop {
            match take_value(&mut rest, 0) {
                Ok(value) => report(stream, &value),
                Err(stop) => break stop,
            }
            unread = rest.len();
        };
        if let Stop::Invalid(why) = stop {
            stream.error(why);
        }
        buffer.drain(..buffer.len() - unread);
    }
}

#[no_mangle]
unsafe extern "C" fn LLVMFuzzerTestOneInput(input: *const u8, size: usize) -> i32 {
    let claims = Claims { protocols: 2, deepest_nesting: DEEPEST, ..Claims::default() };
    ae_fuzz::check_replies(parse, std::slice::from_raw_parts(input, size), &claims);
    0
}
