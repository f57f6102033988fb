/* NVTX from C, through NVIDIA's header. It is built as a library, and as a program. */
#include <nvtx3/nvToolsExt.h>
#include <string.h>

void marks(void) {
    nvtxDomainHandle_t io = nvtxDomainCreateW(L"io");
    nvtxEventAttributes_t mark = {.version = NVTX_VERSION, .size = sizeof mark, .category = 3};
    nvtxDomainNameCategoryA(io, 3, "disk");
    nvtxMarkA("plain");
    nvtxMarkW(L"a\u00e4\u20ac\U0001F600");
    mark.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    mark.message.registered = nvtxDomainRegisterStringA(io, "read");
    mark.colorType = NVTX_COLOR_ARGB, mark.color = 0xFF00FF00;
    mark.payloadType = NVTX_PAYLOAD_TYPE_INT32, mark.payload.iValue = -5;
    nvtxDomainMarkEx(io, &mark);
    mark.payloadType = NVTX_PAYLOAD_TYPE_FLOAT, mark.payload.fValue = 0.5f;
    nvtxMarkEx(&mark);
    nvtxDomainDestroy(io);
}

void push(const char *text) {
    char temporary[64];
    nvtxRangePushA(strcpy(temporary, text));
    memset(temporary, 0, sizeof temporary);
}

void pop(void) { nvtxRangePop(); }
uint64_t start(const char *text) { return nvtxRangeStartA(text); }
void end(uint64_t id) { nvtxRangeEnd(id); }

int main(void) { return marks(), push("x"), pop(), end(start("y")), 0; }
