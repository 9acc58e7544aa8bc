/* Fuzzes the reply reader of hiredis, through the kit's C interface. */
#include <hiredis/hiredis.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/ae_fuzz.h"

/* hiredis makes room for an aggregate as soon as it reads the count, so the count needs a limit. */
enum { most_elements = 1000 };

#if HIREDIS_MAJOR == 0

static const ae_fuzz_claims claims = {
    .protocols = 2,
    .deepest_nesting = 8,
    .most_elements = most_elements,
    .memory_per_declared_element = sizeof(redisReply*),
};

/* This version has no setting for the limit, but lets us refuse to make an array. */
static void* (*create_array)(const redisReadTask*, int);

static void* create_small_array(const redisReadTask* task, int count) {
  return count <= most_elements ? create_array(task, count) : nullptr;
}

static void limit_elements(redisReader* reader) {
  static redisReplyObjectFunctions functions;
  functions = *reader->fn;
  create_array = functions.createArray;
  functions.createArray = create_small_array;
  reader->fn = &functions;
}

#else

static const ae_fuzz_claims claims = {
    .lacks = "!|",
    .merges = "=$",
#ifdef REDIS_READER_MAX_REPLY_DEPTH
    .deepest_nesting = REDIS_READER_MAX_REPLY_DEPTH,
#endif
    .most_elements = most_elements,
    .memory_per_declared_element = sizeof(redisReply*),
};

static void limit_elements(redisReader* reader) { reader->maxelements = most_elements; }

#endif

static void report_element(ae_fuzz_stream* stream, const redisReply* reply) {
  switch (reply->type) {
    case REDIS_REPLY_STATUS: ae_fuzz_string(stream, '+', reply->str, reply->len); break;
    case REDIS_REPLY_ERROR: ae_fuzz_string(stream, '-', reply->str, reply->len); break;
    case REDIS_REPLY_INTEGER: ae_fuzz_integer(stream, reply->integer); break;
    case REDIS_REPLY_NIL: ae_fuzz_null(stream); break;
    case REDIS_REPLY_ARRAY: ae_fuzz_aggregate(stream, '*', reply->elements); break;
#if HIREDIS_MAJOR > 0
    case REDIS_REPLY_DOUBLE: ae_fuzz_double(stream, reply->dval); break;
    case REDIS_REPLY_BOOL: ae_fuzz_boolean(stream, reply->integer != 0); break;
    case REDIS_REPLY_BIGNUM: ae_fuzz_string(stream, '(', reply->str, reply->len); break;
    case REDIS_REPLY_MAP: ae_fuzz_aggregate(stream, '%', reply->elements / 2); break;
    case REDIS_REPLY_ATTR: ae_fuzz_aggregate(stream, '|', reply->elements / 2); break;
    case REDIS_REPLY_SET: ae_fuzz_aggregate(stream, '~', reply->elements); break;
    case REDIS_REPLY_PUSH: ae_fuzz_aggregate(stream, '>', reply->elements); break;
#endif
    default: ae_fuzz_string(stream, '$', reply->str, reply->len);
  }
}

/* Without recursion, so that a stack that overflows is the fault of hiredis and not ours. */
static void report(ae_fuzz_stream* stream, const redisReply* reply) {
  const redisReply** pending = nullptr;
  size_t count = 0, room = 0;
  while (reply != nullptr) {
    report_element(stream, reply);
    if (count + reply->elements > room) {
      room = 2 * (count + reply->elements);
      pending = realloc(pending, room * sizeof(redisReply*));
      if (pending == nullptr) abort();
    }
    for (size_t i = reply->elements; i > 0; --i) pending[count++] = reply->element[i - 1];
    reply = count > 0 ? pending[--count] : nullptr;
  }
  free(pending);
}

static void parse(ae_fuzz_stream* stream) {
  redisReader* reader = redisReaderCreate();
  limit_elements(reader);
  const char* bytes;
  for (size_t size; (size = ae_fuzz_next(stream, &bytes)) > 0;) {
    redisReaderFeed(reader, bytes, size);
    void* reply;
    while (redisReaderGetReply(reader, &reply) == REDIS_OK && reply != nullptr) {
      report(stream, reply);
      freeReplyObject(reply);
    }
    if (reader->err) ae_fuzz_error(stream, reader->errstr, strlen(reader->errstr));
  }
  redisReaderFree(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t* input, size_t size) {
  ae_fuzz_check_replies(parse, input, size, &claims);
  return 0;
}
