/** Limits how many tasks run concurrently. The others wait in FIFO order. */
export class Semaphore {
  private readonly waiters: (() => void)[] = [];

  constructor(private permitCount: number) {}

  async runTask(task: () => Promise<unknown>): Promise<void> {
    if (this.permitCount > 0) this.permitCount--;
    else await new Promise<void>((resolve) => this.waiters.push(resolve));
    try {
      await task();
    } finally {
      const resumeNext = this.waiters.shift();
      if (resumeNext) resumeNext();
      else this.permitCount++;
    }
  }
}
