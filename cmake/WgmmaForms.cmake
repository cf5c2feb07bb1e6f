# Inline PTX must name each accumulator register, so the forms that kernels/cuda/hopper/wgmma.cuh describes are spelled here.
function(graphfuse_wgmma_forms output)
  set(text "")
  set(cxx_types half nv_bfloat16)
  set(ptx_types f16 bf16)
  foreach(cxx ptx IN ZIP_LISTS cxx_types ptx_types)
    foreach(width ${ARGN})
      math(EXPR count "${width} / 2")
      math(EXPR last "${count} - 1")
      set(registers "")
      set(sums "")
      foreach(i RANGE ${last})
        list(APPEND registers "%${i}")
        list(APPEND sums "\"+f\"(d[${i}])")
      endforeach()
      list(JOIN registers "," registers)
      list(JOIN sums ", " sums)
      foreach(i RANGE 4)
        math(EXPR in${i} "${count} + ${i}")
      endforeach()
      set(head "__device__ inline void Wgmma(${cxx}, float (&d)[${count}]")
      set(op "wgmma.mma_async.sync.aligned.m64n${width}k16.f32.${ptx}.${ptx} {${registers}}")
      string(APPEND text
        "${head}, uint64_t a, uint64_t b, int add) {\n"
        "  asm volatile(\"{.reg .pred p; setp.ne.b32 p,%${in2},0; ${op},%${in0},%${in1},p,1,1,0,0;}\"\n"
        "               : ${sums} : \"l\"(a), \"l\"(b), \"r\"(add));\n}\n"
        "${head}, const uint32_t (&a)[4], uint64_t b) {\n"
        "  asm volatile(\"${op},{%${in0},%${in1},%${in2},%${in3}},%${in4},1,1,1,1;\"\n"
        "               : ${sums} : \"r\"(a[0]), \"r\"(a[1]), \"r\"(a[2]), \"r\"(a[3]), \"l\"(b));\n}\n")
    endforeach()
  endforeach()
  file(CONFIGURE OUTPUT ${output} CONTENT "${text}" @ONLY)
endfunction()
