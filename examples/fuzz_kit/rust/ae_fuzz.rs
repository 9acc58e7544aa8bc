//! fuzz/ae_fuzz.h for Rust. Copy it beside your fuzz target.
#![allow(dead_code)]
use std::ffi::{c_char, c_int};
use std::ptr::null;

#[repr(C)]
pub struct Stream([u8; 0]);

/// Zero or null stands for the default.
#[repr(C)]
pub struct Claims {
    pub longest_string: usize,
    pub longest_line: usize,
    pub longest_message: usize,
    pub most_elements: usize,
    pub deepest_nesting: usize,
    pub memory_at_rest: usize,
    pub memory_per_byte: usize,
    pub memory_per_declared_element: usize,
    pub memory_per_declared_byte: usize,
    pub lacks: *const c_char,
    pub merges: *const c_char,
    pub protocols: c_int,
    pub drops_attributes: c_int,
    pub oracles_off: c_int,
}

impl Default for Claims {
    fn default() -> Self {
        unsafe { std::mem::zeroed() }
    }
}

pub type Parse = extern "C" fn(&mut Stream);

#[link(name = "ae_fuzz")]
#[link(name = "stdc++")]
extern "C" {
    fn ae_fuzz_next(stream: &mut Stream, bytes: &mut *const u8) -> usize;
    fn ae_fuzz_string(stream: &mut Stream, kind: u8, text: *const u8, size: usize);
    fn ae_fuzz_integer(stream: &mut Stream, value: i64);
    fn ae_fuzz_double(stream: &mut Stream, value: f64);
    fn ae_fuzz_boolean(stream: &mut Stream, value: c_int);
    fn ae_fuzz_null(stream: &mut Stream);
    fn ae_fuzz_aggregate(stream: &mut Stream, kind: u8, count: usize);
    fn ae_fuzz_error(stream: &mut Stream, message: *const u8, size: usize);
    fn ae_fuzz_check_requests(parse: Parse, input: *const u8, size: usize, claims: &Claims);
    fn ae_fuzz_check_replies(parse: Parse, input: *const u8, size: usize, claims: &Claims);
}

impl Stream {
    pub fn next(&mut self) -> Option<&[u8]> {
        let mut bytes = null();
        let size = unsafe { ae_fuzz_next(self, &mut bytes) };
        (size > 0).then(|| unsafe { std::slice::from_raw_parts(bytes, size) })
    }
    pub fn string(&mut self, kind: u8, text: &[u8]) {
        unsafe { ae_fuzz_string(self, kind, text.as_ptr(), text.len()) }
    }
    pub fn integer(&mut self, value: i64) {
        unsafe { ae_fuzz_integer(self, value) }
    }
    pub fn double(&mut self, value: f64) {
        unsafe { ae_fuzz_double(self, value) }
    }
    pub fn boolean(&mut self, value: bool) {
        unsafe { ae_fuzz_boolean(self, value.into()) }
    }
    pub fn null(&mut self) {
        unsafe { ae_fuzz_null(self) }
    }
    pub fn aggregate(&mut self, kind: u8, count: usize) {
        unsafe { ae_fuzz_aggregate(self, kind, count) }
    }
    pub fn error(&mut self, message: &str) {
        unsafe { ae_fuzz_error(self, message.as_ptr(), message.len()) }
    }
}

pub fn check_requests(parse: Parse, input: &[u8], claims: &Claims) {
    unsafe { ae_fuzz_check_requests(parse, input.as_ptr(), input.len(), claims) }
}

pub fn check_replies(parse: Parse, input: &[u8], claims: &Claims) {
    unsafe { ae_fuzz_check_replies(parse, input.as_ptr(), input.len(), claims) }
}
