// Machine code for the tests of `emit`, in Rust and in Python. It assembles for gfx9 and gfx10.
// Every kernel takes (unsigned *out, unsigned a, unsigned b), at the address in s[0:1].

.macro address_of symbol, low, high
  s_getpc_b64 s[\low:\high]
  s_add_u32 s\low, s\low, \symbol@rel32@lo+4
  s_addc_u32 s\high, s\high, \symbol@rel32@hi+12
.endm

// *out = a + b
.section .text.add,"ax"
  s_load_dwordx4 s[4:7], s[0:1], 0
  s_waitcnt lgkmcnt(0)
  s_add_u32 s8, s6, s7
  v_mov_b32 v0, 0
  v_mov_b32 v1, s8
  global_store_dword v0, v1, s[4:5]
  s_endpgm

// *out = a + b + bias, with the arguments preloaded
.section .text.preloaded,"ax"
  address_of bias, 6, 7
  s_load_dword s6, s[6:7], 0
  s_waitcnt lgkmcnt(0)
  s_add_u32 s6, s6, s4
  s_add_u32 s6, s6, s5
  v_mov_b32 v0, 0
  v_mov_b32 v1, s6
  global_store_dword v0, v1, s[2:3]
  s_endpgm

// *out = total += square(a) + b + *cursor + primes[1] + bias + the address of total % 4096
.section .text.mix,"ax"
  address_of cursor, 8, 9
  address_of total, 10, 11
  address_of square, 12, 13
  address_of bias, 14, 15
  address_of primes, 16, 17
  s_load_dwordx4 s[4:7], s[0:1], 0
  s_load_dwordx2 s[18:19], s[8:9], 0
  s_waitcnt lgkmcnt(0)
  s_load_dword s20, s[18:19], 0
  s_load_dword s21, s[16:17], 4
  s_load_dword s22, s[14:15], 0
  s_waitcnt lgkmcnt(0)
  s_and_b32 s23, s10, 4095
  .irp term, s20, s21, s22, s23
    s_add_u32 s7, s7, \term
  .endr
  v_mov_b32 v0, s6
  s_swappc_b64 s[30:31], s[12:13]
  v_mov_b32 v1, 0
  global_load_dword v2, v1, s[10:11]
  s_waitcnt vmcnt(0)
  v_add3_u32 v2, v2, v0, s7
  global_store_dword v1, v2, s[10:11]
  global_store_dword v1, v2, s[4:5]
  s_endpgm

// v0 = twice(v0 * v0), by way of a register that its caller does not have
.section .text.square,"ax"
  v_mul_lo_u32 v40, v0, v0
  v_mov_b32 v0, v40
  s_nop 0
  s_call_b64 s[32:33], twice
  s_setpc_b64 s[30:31]

.section .text.twice,"ax"
.globl twice
twice:
  v_lshlrev_b32 v0, 1, v0
  s_setpc_b64 s[32:33]
