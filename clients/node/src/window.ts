/**
 * Runs a call that gives one reply for each request, and reads the source only while fewer than `size` replies are
 * owed to the caller. An error of the source or of `pack` is thrown once all earlier requests have their replies.
 */
export async function* windowed<Item, Request, Reply>(
  source: Iterable<Item> | AsyncIterable<Item>,
  pack: (item: Item) => Request,
  call: (requests: AsyncIterable<Request>, ended: AbortSignal) => AsyncIterable<Reply>,
  size: number,
): AsyncGenerator<Reply, void> {
  const end = new AbortController();
  const replies = call(requests(), end.signal)[Symbol.asyncIterator]();
  const reads: Promise<IteratorResult<Reply>>[] = []; // one for each reply that is owed, and one for the status
  const errors: unknown[] = [];
  let wake = () => {};

  // When a call fails, grpc-js drops the replies that nobody has asked for yet.
  function readAhead() {
    const read = replies.next();
    read.catch(() => {}); // it is thrown in its turn
    reads.push(read);
  }

  async function* requests() {
    try {
      for await (const item of source) {
        if (end.signal.aborted) return;
        const request = pack(item);
        readAhead();
        yield request;
        while (reads.length > size && !end.signal.aborted) await new Promise<void>((resolve) => (wake = resolve));
        if (end.signal.aborted) return;
      }
    } catch (error) {
      errors.push(error); // thrown from here, it would cancel the call and lose the replies that are owed
    }
  }

  try {
    readAhead();
    for (let read = await reads[0]; !read.done; read = await reads[0]) {
      yield read.value;
      reads.shift();
      wake();
    }
  } finally {
    end.abort();
    wake();
  }
  if (errors.length) throw errors[0];
}
