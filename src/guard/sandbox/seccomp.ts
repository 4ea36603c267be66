import { constants } from "node:os";

/** The numbers by which Linux knows each processor and its system calls. */
const processors = {
  x64: { id: 0xc000003e, socket: 41, clone: 56, unshare: 272, keyrings: [248, 249, 250] },
  arm64: { id: 0xc00000b7, socket: 198, clone: 220, unshare: 97, keyrings: [217, 218, 219] },
};
const IO_URING_SETUP = 425;
const CLONE3 = 435;
/** The calls of x64's 32-bit interface start here. */
const FIRST_X32_CALL = 0x40000000;
const CLONE_NEWUSER = 0x10000000;
const AF_VSOCK = 40;

/** Classic BPF: an operation, how many instructions to skip if its test holds and if it does not, and a value. */
type Instruction = [operation: number, ifTrue: number, ifFalse: number, value: number];
const [LOAD, IF_EQUAL, IF_AT_LEAST, IF_HAS_BIT, RETURN] = [0x20, 0x15, 0x35, 0x45, 0x06];
/** Offsets in the kernel's `struct seccomp_data`. */
const [CALL, PROCESSOR, FIRST_ARGUMENT] = [0, 4, 16];

const allow: Instruction = [RETURN, 0, 0, 0x7fff0000];
const failWith = (errno: number): Instruction => [RETURN, 0, 0, 0x50000 + errno];

export const hasSeccompFilter = process.arch in processors;

/**
 * A seccomp filter for the ways out that mounts and namespaces leave open:
 * - a new user namespace, in which a command could move the mounts aside and replace a protected file
 * - vsock, which leads to a virtual machine's host from any network namespace
 * - the kernel's keyrings, which hold the user's Kerberos tickets and other keys
 * - clone3 and io_uring, whose arguments a filter cannot read. Programs fall back on older calls.
 */
export function seccompFilter(): Buffer {
  const { id, socket, clone, unshare, keyrings } = processors[process.arch as keyof typeof processors];
  const missing = failWith(constants.errno.ENOSYS);
  const refuseIf = (call: number, test: number, value: number): Instruction[] => [
    [IF_EQUAL, 0, 4, call],
    [LOAD, 0, 0, FIRST_ARGUMENT],
    [test, 0, 1, value],
    failWith(constants.errno.EPERM),
    allow,
  ];
  const program: Instruction[] = [
    [LOAD, 0, 0, PROCESSOR],
    [IF_EQUAL, 1, 0, id],
    missing,
    [LOAD, 0, 0, CALL],
    [IF_AT_LEAST, 0, 1, FIRST_X32_CALL],
    missing,
    ...[...keyrings, CLONE3, IO_URING_SETUP].flatMap((call): Instruction[] => [[IF_EQUAL, 0, 1, call], missing]),
    ...refuseIf(clone, IF_HAS_BIT, CLONE_NEWUSER),
    ...refuseIf(unshare, IF_HAS_BIT, CLONE_NEWUSER),
    ...refuseIf(socket, IF_EQUAL, AF_VSOCK),
    allow,
  ];
  const bytes = Buffer.alloc(8 * program.length);
  for (const [index, [operation, ifTrue, ifFalse, value]] of program.entries()) {
    bytes.writeUInt16LE(operation, 8 * index);
    bytes.set([ifTrue, ifFalse], 8 * index + 2);
    bytes.writeUInt32LE(value, 8 * index + 4);
  }
  return bytes;
}
